#!/usr/bin/env bash
# Installs the servers and tools that the tests run, from Debian or Ubuntu packages, if any is missing.
set -euo pipefail

packages=(
    mosquitto mosquitto-clients faketime strace systemd chromium postgresql
    python3-gi gir1.2-gst-rtsp-server-1.0 glib-networking
    gstreamer1.0-plugins-base gstreamer1.0-plugins-good gstreamer1.0-plugins-bad gstreamer1.0-plugins-ugly
)

if ! command -v apt-get >/dev/null; then
    echo "Not Debian or Ubuntu: install the equivalents of these yourself: ${packages[*]}" >&2
    exit 0
fi
missing=()
for package in "${packages[@]}"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
done
((${#missing[@]})) || exit 0

as_root=()
((EUID == 0)) || as_root=(sudo)
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
