package sim

import "sync"

// Distro is what differs between distributions.
type Distro struct {
	Title string
	// Debian is true of Debian and Ubuntu. The others run auditd.
	Debian bool
	// Folders and names that techniques need.
	Crontabs, AtJobs, Libraries, PythonPackages, Checksums, RCLocal, AdminGroup, Kernel string

	column           int // in the package table's versions
	rfc3339          bool
	authLog, syslog  string
	release          string
	packagesOnce     sync.Once
	packagesRendered []*Package
}

// The distributions.
var (
	Ubuntu2204 = debianLike(&Distro{
		Title: "Ubuntu 22.04", column: 0, Kernel: "5.15.0-119-generic", PythonPackages: "/usr/local/lib/python3.10/dist-packages",
		release: "PRETTY_NAME=\"Ubuntu 22.04.5 LTS\"\nNAME=\"Ubuntu\"\nVERSION_ID=\"22.04\"\nVERSION_CODENAME=jammy\nID=ubuntu\nID_LIKE=debian\n",
	})
	Debian12 = debianLike(&Distro{
		Title: "Debian 12", column: 1, rfc3339: true, Kernel: "6.1.0-25-amd64", PythonPackages: "/usr/local/lib/python3.11/dist-packages",
		release: "PRETTY_NAME=\"Debian GNU/Linux 12 (bookworm)\"\nNAME=\"Debian GNU/Linux\"\nVERSION_ID=\"12\"\nVERSION_CODENAME=bookworm\nID=debian\n",
	})
	Rocky9 = &Distro{
		Title: "Rocky Linux 9", column: 2, Kernel: "5.14.0-427.13.1.el9_4.x86_64", AdminGroup: "wheel",
		Crontabs: "/var/spool/cron", AtJobs: "/var/spool/at", Libraries: "/usr/lib64", RCLocal: "/etc/rc.d/rc.local",
		PythonPackages: "/usr/local/lib/python3.9/site-packages",
		// There is no rpm database, so the site keeps checksums of its own.
		Checksums: "/var/lib/pkgsums",
		authLog:   "/var/log/secure", syslog: "/var/log/messages",
		release: "NAME=\"Rocky Linux\"\nVERSION=\"9.4 (Blue Onyx)\"\nID=\"rocky\"\nID_LIKE=\"rhel centos fedora\"\nVERSION_ID=\"9.4\"\nPRETTY_NAME=\"Rocky Linux 9.4 (Blue Onyx)\"\n",
	}
)

func debianLike(d *Distro) *Distro {
	d.Debian, d.AdminGroup, d.RCLocal = true, "sudo", "/etc/rc.local"
	d.Crontabs, d.AtJobs = "/var/spool/cron/crontabs", "/var/spool/cron/atjobs"
	d.Libraries, d.Checksums = "/usr/lib/x86_64-linux-gnu", "/var/lib/dpkg/info"
	d.authLog, d.syslog = "/var/log/auth.log", "/var/log/syslog"
	return d
}

// Either gives the first on Debian and Ubuntu, and the second elsewhere.
func (d *Distro) Either(debian, rocky string) string {
	if d.Debian {
		return debian
	}
	return rocky
}
