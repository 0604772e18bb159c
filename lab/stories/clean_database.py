"""A data server's week: Redis is installed, backups are sent off and pruned, and a colleague leaves. No auditd."""

from lab import routine
from lab.host import Host, Login

HELEN = Login("helen", "10.20.5.18", "cobalt-Ferry-36", "helen@ws18")
RAVI = Login("ravi", "10.20.5.27", "Linen_moose_80")
GREG = Login("greg", "10.20.5.33", "pebble-Atlas-05", "greg@ws33")

BACKUP = """
    #!/bin/bash
    set -e
    day=$(date +%F)
    sqlite3 /var/lib/ledger/ledger.db .dump | gzip > /var/backups/ledger/ledger-$day.sql.gz
    tar -czf /var/backups/ledger/etc-$day.tgz -C / etc/ssh etc/passwd etc/shadow etc/group
    rsync -a /var/backups/ledger/ backup@vault.corp.example:ledger/
    find /var/backups/ledger -type f -mtime +1 -delete
    curl -fsS -d "$day" http://vault.corp.example:8080/ledger-ok
"""
UNIT = """
    [Unit]
    Description=Metrics exporter

    [Service]
    User=exporter
    ExecStart=/usr/local/bin/ledger-exporter infinity
    Restart=always

    [Install]
    WantedBy=multi-user.target
"""


def play(host: Host) -> None:
    host.install("ledger-db", "America/New_York", without=["auditd"], web=False)
    for administrator in (HELEN, RAVI, GREG):
        host.add_account(administrator, "sudo,adm")
    host.prepare("mkdir /var/lib/ledger; sqlite3 /var/lib/ledger/ledger.db 'create table entries(day, amount)'")
    host.boot()
    host.open_mirror()

    host.at(0, "09:05")
    _set_up_backups(host)
    host.at(1, "10:40")
    routine.rounds(host, GREG, "sudo apt-get update\nsudo apt-get install -y redis-server\nredis-cli ping")
    host.at(2, "08:55")
    routine.failed_logins(host, RAVI.address, "ravi")
    routine.failed_logins(host, RAVI.address, "ravi")
    _install_exporter(host)

    # The company's own vulnerability scanner.
    host.at(3, "01:10")
    routine.ssh_scan(host, "10.20.9.9")
    routine.ssh_scan(host, "10.20.9.9")
    host.at(3, "13:30")
    routine.rounds(
        host,
        HELEN,
        """
        mkdir /tmp/restore && sudo cp /var/backups/ledger/ledger-$(date +%F).sql.gz /tmp/restore/
        zcat /tmp/restore/*.gz | sqlite3 /tmp/restore/test.db
        rm -rf /tmp/restore
        """,
    )
    host.at(4, "17:15")
    routine.rounds(
        host,
        HELEN,
        """
        sudo tar -czf /root/greg-home.tgz /home/greg
        sudo gpasswd -d greg sudo
        sudo userdel -r greg
        """,
    )

    # Ravi is on call, over the VPN.
    host.at(6, "02:48")
    with host.session(RAVI.moved_to("172.16.40.6")) as shell:
        shell.run("""
            df -h
            sudo du -xsh /var/log /var/cache /var/backups
            sudo apt-get clean
            sudo journalctl --vacuum-size=200M
            sudo systemctl restart redis-server
        """)
    host.at(7, "09:30")
    routine.rounds(host, HELEN, "sudo ls -l /var/backups/ledger")
    host.check("""
        test $(ls /var/backups/ledger | wc -l) -lt $(ls $OUTSIDE/tmp/home/ledger | wc -l)
        pgrep ledger-exporter
        ! id greg
    """)


def _set_up_backups(host: Host) -> None:
    with host.session(HELEN) as shell:
        shell.run("""
            sudo -i
            mkdir /var/backups/ledger
            ssh-keygen -q -t ed25519 -N '' -f /root/.ssh/id_ed25519
            ssh-keyscan vault.corp.example >> /root/.ssh/known_hosts
            cat /root/.ssh/id_ed25519.pub
        """)
        shell.edit("nano /usr/local/sbin/backup-ledger", BACKUP)
        shell.run("chmod 750 /usr/local/sbin/backup-ledger\nbackup-ledger")
        shell.edit("EDITOR=nano crontab -e", "10 2 * * * /usr/local/sbin/backup-ledger >/dev/null 2>&1\n")
    host.daily("02:10")


def _install_exporter(host: Host) -> None:
    host.remote(RAVI.address, "mkdir /srv/tools; cp /usr/bin/sleep /srv/tools/ledger-exporter")
    with host.session(RAVI) as shell:
        shell.run("""
            cd /tmp
            wget -q http://mirror.corp.example/tools/ledger-exporter
            chmod +x ledger-exporter
            ./ledger-exporter --version | head -1
            sudo install ledger-exporter /usr/local/bin/ && rm ledger-exporter
            sudo useradd --system --shell /usr/sbin/nologin exporter
        """)
        shell.edit("sudo nano /etc/systemd/system/ledger-exporter.service", UNIT)
        shell.run("sudo systemctl daemon-reload\nsudo systemctl enable --now ledger-exporter")
