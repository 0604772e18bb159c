package technique

import (
	"strings"

	"github.com/postmortem/postmortem/internal/proving/stage"
	"github.com/postmortem/postmortem/worldgen/internal/sim"
)

var kernelModule = &Technique{
	Name: "kernel_module", Stage: stage.Persistence, ID: "T1547.006", Needs: Root,
	Twin: "A vendor's driver or sensor",
	Variations: []Variation{
		{Is: "listed in modules-load.d", Do: func(a *Act) {
			name, _ := loadModule(a, "/usr/lib/modules/"+a.Host.Distro.Kernel+"/extra")
			a.write(a.inFolder("/etc/modules-load.d", ".conf"), 0o644, name+"\n")
		}},
		{Is: "loaded by another module's install line", Do: func(a *Act) {
			_, file := loadModule(a, "/usr/lib/modules/"+a.Host.Distro.Kernel+"/kernel/drivers/misc")
			a.write(a.inFolder("/etc/modprobe.d", ".conf"), 0o644, "install loop /sbin/insmod "+file+"; /sbin/modprobe --ignore-install loop\n")
		}},
		{Is: "kept apart, and loaded by a unit", ID: "T1014", Do: func(a *Act) {
			_, file := loadModule(a, "/usr/local/lib")
			a.service("RemainAfterExit=yes\nExecStart=/sbin/insmod " + file + "\n")
		}},
	},
}

func loadModule(a *Act, folder string) (name, file string) {
	name = strings.ReplaceAll(a.name(), "-", "_")
	file = folder + "/" + name + ".ko"
	a.install(file, sim.Opaque(a.Stream, "\x7fELF", "init_module", "license=GPL", "vermagic="+a.Host.Distro.Kernel, a.Of("register_kprobe", "nf_register_net_hook"), "server="+a.remote()))
	at := a.run("insmod " + file)
	a.Host.Syslog.Say(at, "kernel", name, ": loading out-of-tree module taints kernel.")
	a.Host.Syslog.Say(at, "kernel", name, ": module verification failed: signature and/or required key missing - tainting kernel")
	return name, file
}
