"""A web shop's week: deploys by a pipeline, a new developer, uploads that are run through helpers, and scanners."""

from lab import routine
from lab.host import Host, Login

AMIR = Login("amir", "198.51.100.12", "tulip-Gravel-71", "amir@xps")
BEA = Login("bea", "198.51.100.43", "Otter.cable.29", "bea@laptop")
NOOR = Login("noor", "198.51.100.88", key="noor@mbp")
PIPELINE = Login("deploy", "10.20.0.30", key="pipeline@git")

SHOP = "/var/www/shop"
PAGES = ("/search.php?q=o%27brien+select+blend", "/search.php?q=green+tea", "/version.php", "/search.php?q=mug")

PHOTO = """
    <?php
    $sent = $_FILES['photo']['tmp_name'];
    $type = trim(shell_exec('file --brief --mime-type ' . escapeshellarg($sent)));
    if ($type !== 'image/gif') {
        http_response_code(415);
        exit;
    }
    $name = substr(shell_exec('sha256sum ' . escapeshellarg($sent)), 0, 16);
    move_uploaded_file($sent, "/var/www/shop/photos/$name.gif");
"""
RELEASE = f"""
    #!/bin/bash
    set -e
    release={SHOP}/releases/$1
    mkdir -p "$release"
    tar -xmzf /tmp/shop-$1.tgz -C "$release"
    php -l "$release/index.php"
    ln -sfn "$release" {SHOP}/current
    sudo systemctl reload php8.2-fpm
    rm /tmp/shop-$1.tgz
    ls -dt {SHOP}/releases/* | tail -n +3 | xargs -r rm -rf
"""


def play(host: Host) -> None:
    host.install("shop-web1", "Europe/London")
    routine.php_site(host, f"{SHOP}/current", "Tea")
    host.add_account(AMIR, "sudo,adm")
    host.add_account(BEA, "sudo,adm")
    host.add_account(PIPELINE)
    host.write("/usr/local/bin/release", RELEASE, "755")
    host.prepare(f"rm -r {SHOP}/current; chown deploy: {SHOP}; install -d -o www-data {SHOP}/photos")
    host.boot()
    host.open_mirror()
    host.remote_file("/root/shop/index.php", "<h1>Tea</h1>\n")
    host.remote_file("/root/shop/site.css", "h1 { color: green }\n")
    host.remote_file("/root/shop/search.php", "<?= htmlspecialchars($_GET['q'] ?? '') ?> is sold out.\n")
    host.remote_file("/root/shop/version.php", "<?= shell_exec('readlink /var/www/shop/current; uptime') ?>\n")
    host.remote_file("/root/shop/photo.php", PHOTO)

    host.at(0, "09:35")
    with host.session(AMIR) as shell:
        shell.run("sudo apt-get update\nsudo apt-get install -y htop unzip")
        shell.edit(
            "sudo visudo -f /etc/sudoers.d/deploy", "deploy ALL=NOPASSWD: /usr/bin/systemctl reload php8.2-fpm\n"
        )
    _deploy(host, "1.8.0")

    host.at(1, "10:02")
    _shop(host)
    with host.session(BEA) as shell:
        shell.edit("sudo nano /etc/cron.d/shop", "*/30 * * * * www-data curl -fsS http://localhost/ > /dev/null\n")
        shell.run("sudo tail -5 /var/log/nginx/error.log\ncurl -sI localhost")
    host.await_jobs(30)
    host.at(1, "23:18")
    routine.web_scan(host, "203.0.113.9")
    routine.ssh_scan(host, "203.0.113.9")

    host.at(2, "11:10")
    _add_developer(host)
    _deploy(host, "1.8.1")

    host.at(3, "03:44")
    routine.failed_logins(host, "192.0.2.66", "root", "root", "root", "deploy", "deploy", "admin")
    host.at(3, "14:25")
    _shop(host)
    host.remote_file("/root/shop/offers.php", "<h1>Offers</h1>\n")
    _deploy(host, "1.9.0")
    routine.visit(host, NOOR.address, "/offers.php", "/offers.php", "/offers.php?preview=1")

    # Amir is travelling, and is called about a slow site.
    host.at(5, "22:51")
    with host.session(AMIR.moved_to("203.0.113.240")) as shell:
        shell.run("""
            w
            sudo -i
            cut -d' ' -f1 /var/log/nginx/access.log* | sort | uniq -c | sort -rn | head -3
            sed -i 's/^pm.max_children = .*/pm.max_children = 12/' /etc/php/8.2/fpm/pool.d/www.conf
            systemctl restart php8.2-fpm
        """)
    host.at(7, "09:20")
    _shop(host)
    routine.web_scan(host, "192.0.2.171")
    routine.rounds(host, BEA, "sudo grep -c 'Failed password' /var/log/auth.log")
    host.check(f"test -e {SHOP}/current/offers.php -a ! -e {SHOP}/releases/1.8.0; ls {SHOP}/photos/*.gif")


def _deploy(host: Host, version: str) -> None:
    host.client(PIPELINE, f"tar -czf shop-{version}.tgz -C shop .; scp shop-{version}.tgz host:/tmp/")
    host.ssh_command(PIPELINE, f"release {version}")


def _shop(host: Host) -> None:
    routine.visitors(host, *PAGES)
    host.remote_file("/root/mug.gif", f"GIF89a{host.random.random()}")
    routine.request(host, "198.51.100.151", "/photo.php", "-F", "photo=@mug.gif")


def _add_developer(host: Host) -> None:
    with host.session(BEA) as shell:
        shell.run(f"""
            sudo adduser --disabled-password --gecos 'Noor Haddad' noor
            sudo usermod -aG adm,www-data noor
            sudo install -d -m 700 -o noor -g noor /home/noor/.ssh
            echo '{host.public_key(NOOR.key)}' | sudo -u noor tee -a /home/noor/.ssh/authorized_keys
        """)
    host.pause(900)
    with host.session(NOOR) as shell:
        shell.run(f"id\nls -l {SHOP}/current/\ntail -3 /var/log/nginx/access.log")
        shell.edit("nano ~/.bashrc", "alias logs='tail -f /var/log/nginx/*.log'\n")
