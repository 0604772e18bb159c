"""A build server's week: pushes start builds, a configuration tool runs as root, and people debug and harden."""

from lab import routine
from lab.host import Host, Login

SOFIA = Login("sofia", "192.168.30.11", "amber-Kettle-94", "sofia@carbon")
WEI = Login("wei", "192.168.30.26", "Drift.lemon.12", "wei@studio")
PUSHER = Login("builder", WEI.address, key="wei@studio")
MANAGER = Login("config", "10.20.0.40", key="config@control")

HOOK = """
    #!/bin/sh
    work=$(mktemp -d /tmp/build.XXXXXX)
    git --work-tree="$work" checkout -qf main
    cd "$work" && ./build.sh && cp tool.tgz /srv/artifacts/tool-$(date +%s).tgz
    rm -rf "$work"
"""
BUILD = """
    #!/bin/bash
    set -e
    mkdir out
    for part in $(seq 12); do echo "PART = $part" > out/part$part.py; done
    python3 -m compileall -q out
    tar -czf tool.tgz out
    curl -fsS -T tool.tgz http://vault.corp.example:8080/tool.tgz
"""
# What the configuration tool sends: it keeps the administrators' keys and a kernel setting as they should be.
MODULE = """
    import pathlib, subprocess
    pathlib.Path("/etc/sysctl.d/60-site.conf").write_text("vm.swappiness = 10\\n")
    subprocess.run("sysctl -q -p /etc/sysctl.d/60-site.conf; getent passwd; ip -o address", shell=True)
    keys = pathlib.Path("/home/sofia/.ssh/authorized_keys")
    if "{key}" not in keys.read_text():
        keys.write_text(keys.read_text() + "{key}\\n")
"""
INSTALLER = """
    #!/bin/sh
    set -e
    curl -fsSL -o /usr/local/bin/lintkit http://mirror.corp.example/lintkit/lintkit
    chmod 755 /usr/local/bin/lintkit
"""


def play(host: Host) -> None:
    host.install("build01", web=False)
    host.add_account(SOFIA, "sudo,adm")
    host.add_account(WEI, "sudo,adm")
    host.add_account(PUSHER)
    host.add_account(MANAGER)
    host.write("/etc/sudoers.d/config", "config ALL=(ALL) NOPASSWD: ALL\n", "440")
    host.prepare("install -d -o builder /srv/artifacts")
    host.boot()
    host.open_mirror()
    host.remote_file("/root/tool/build.sh", BUILD)
    host.remote_file("/srv/lintkit/install.sh", INSTALLER)
    host.remote(WEI.address, "git init -q -b main tool; cp /usr/bin/sleep /srv/lintkit/lintkit")

    host.at(0, "10:30")
    with host.session(WEI) as shell:
        shell.run("sudo -iu builder\ngit init -q --bare -b main tool.git")
        shell.edit("nano tool.git/hooks/post-receive", HOOK)
        shell.run("chmod +x tool.git/hooks/post-receive")
        shell.edit("EDITOR=nano crontab -e", "0 5 * * * find /srv/artifacts -name '*.tgz' -mtime +2 -delete\n")
    host.daily("05:00")
    _push(host)

    host.at(1, "04:00")
    _configure(host, SOFIA.key)
    host.at(1, "14:10")
    routine.rounds(host, WEI, "curl -fsSL http://mirror.corp.example/lintkit/install.sh | sudo sh\nlintkit --version")
    _push(host)

    host.at(2, "16:40")
    routine.rounds(
        host,
        SOFIA,
        """
        sudo apt-get update
        sudo apt-get install -y tcpdump lsof
        nc -zv vault.corp.example 8080
        sudo timeout 2 tcpdump -ni eth0 -w /tmp/vault.pcap port 8080
        sudo lsof -nP -i :22
        sudo rm /tmp/vault.pcap
        """,
    )
    host.at(3, "04:00")
    _configure(host, "sofia@framework")
    host.at(3, "11:05")
    _harden(host, Login("sofia", "192.168.31.74", SOFIA.password, "sofia@framework"))
    host.at(4, "09:50")
    _push(host)
    host.check("test $(ls /srv/artifacts | wc -l) = 2 -a -x /usr/local/bin/lintkit")
    host.ssh(WEI).run("ls -l /srv/artifacts\nsudo -i\njournalctl -u cron -n 5 --no-pager")


def _push(host: Host) -> None:
    host.client(
        PUSHER,
        """
        cd tool; date > VERSION; git add .
        git -c user.name=Wei -c user.email=wei@corp.example commit -qm 'Raise the version'
        git push -q host:tool.git main
        """,
    )


def _configure(host: Host, key: str) -> None:
    folder = f"/home/config/.ansible/tmp/ansible-tmp-{host.now().timestamp()}"
    host.remote_file("/root/AnsiballZ_site.py", MODULE.format(key=host.public_key(key)))
    host.ssh_command(MANAGER, f"/bin/sh -c '( umask 77 && mkdir -p {folder} ) && sleep 0'")
    host.client(MANAGER, f"scp AnsiballZ_site.py host:{folder}/")
    become = f"echo BECOME-SUCCESS-qmzrtkwd ; /usr/bin/python3 {folder}/AnsiballZ_site.py"
    host.ssh_command(MANAGER, f"sudo -H -S -n -u root /bin/sh -c '{become}'")
    host.ssh_command(MANAGER, f"/bin/sh -c 'rm -f -r {folder} > /dev/null 2>&1 && sleep 0'")


def _harden(host: Host, login: Login) -> None:
    with host.session(login) as shell:
        shell.run("sudo find /usr/bin /usr/sbin -perm -4000\nsudo passwd -S root")
        shell.edit("sudo nano /etc/ssh/sshd_config.d/10-site.conf", "PasswordAuthentication no\nPermitRootLogin no\n")
        shell.run("sudo sshd -t && sudo systemctl reload ssh")
        shell.edit("sudo nano /etc/audit/rules.d/site.rules", "-w /srv/artifacts -p wa -k artifacts\n")
        shell.run("sudo augenrules --load > /dev/null")
