#!/usr/bin/env bash
# Runs as root inside the virtual machine, at each boot. Each check prints one line, and the host counts them.
set -u
config=/etc/interceptor/interceptor.toml
cd /root/clone || exit

check() {
    if eventually "${@:2}"; then echo "CHECK ok $1"; else echo "CHECK FAIL $1"; journalctl -n 30 --no-pager -u 'interceptor*'; fi
}
eventually() {
    local until=$((SECONDS + ${patience:-600}))
    until "$@" >/dev/null 2>&1; do ((SECONDS < until)) || return 1; sleep 2; done
}
shows() { [[ $(systemctl show --value -p "$2" "$1") == "$3" ]]; }
heard() { grep -q -- "$1" /root/heard; }
upload() { install -m 644 "/root/river$1.jpg" "/srv/uploads/$1.jpg"; }
set_password() {
    mosquitto_passwd -b /etc/mosquitto/users box "$1" && systemctl restart mosquitto
    (umask 077 && echo "$1" >/etc/interceptor/secrets/mqtt)
}
listen() { systemd-run -q -p Restart=always -p StandardOutput=append:/root/heard mosquitto_sub -p 1884 -c -i ears -q 1 -v -t '#'; }

install_and_run() {
    patience=0 check "the documented install" bash -e /root/install.sh
    patience=0 check "root saves the config under fs.protected_regular" bash -c "grep -qx 2 /proc/sys/fs/protected_regular && cat /root/site.toml >$config"
    install -d -m 755 /srv/uploads
    upload 1
    set_password first-secret

    modprobe vivid && udevadm settle
    sed -e '/^\[mqtt\]/,/^$/d' -e 's#/srv/uploads#/dev/video0#' -e '/^roi/d' /root/site.toml >/etc/interceptor/usb.toml
    chmod 644 /etc/interceptor/usb.toml
    runuser -u interceptor -- /opt/interceptor/bin/interceptor check -c /etc/interceptor/usb.toml --overlays /tmp/usb
    patience=0 check "check takes a picture with a USB camera" test -s /tmp/usb/north.jpg

    patience=0 check "the service starts" systemctl enable --now interceptor.service
    check "a reading is sent, with a password that only root can read" heard 'north/reading .*"status":"ok"'

    check "the editor saves the config" curl -fsS -H 'Content-Type: application/json' -H 'Origin: http://127.0.0.1:8080' \
        -d '{"full_at": 0.05}' http://127.0.0.1:8080/sites/box/north/region
    check "the daemon judges by what was saved" heard '"verdict":"full"'

    set_password second-secret
    upload 2
    check "a renewed secret is taken up unasked" heard 'north/reading .*"file":"2.jpg"'

    eventually shows interceptor ActiveState active
    systemctl stop interceptor
    patience=0 check "it stops cleanly" shows interceptor Result success
    check "subscribers hear that it stopped" heard 'box/status stopped'

    mkdir -p /run/systemd/system/interceptor.service.d
    printf '[Service]\nWatchdogSec=60\nTimeoutAbortSec=5\n' >/run/systemd/system/interceptor.service.d/short.conf
    systemctl daemon-reload && systemctl start interceptor && sleep 80
    patience=0 check "the watchdog leaves a healthy daemon alone" shows interceptor NRestarts 0
    systemctl kill --kill-whom=main -s STOP interceptor
    check "the watchdog restarts a hung daemon" shows interceptor NRestarts 1

    systemctl disable --now interceptor.service
    upload 3
    bash -e /root/timer.sh
    check "the timer wakes it, with no time sync" heard 'north/reading .*"file":"3.jpg"'
    check "a wake-up says that it sleeps" heard 'box/status sleeping'
    eventually shows interceptor-once.service ActiveState inactive

    bash -e /root/power-off.sh
    echo "a mistake" >>$config
    touch /root/installed
    systemctl reboot
}

if [[ -e /root/installed ]]; then
    # Only the failed wake-up can power the machine off before this does.
    echo "CHECK ok it boots as a sleeping box"
    sleep 600
    echo "CHECK FAIL a failed wake-up powers off"
    systemctl poweroff
else
    listen
    install_and_run
fi
