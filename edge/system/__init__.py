"""What any program needs of its computer: the clock, files, threads and systemd."""
