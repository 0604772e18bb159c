package technique

import "github.com/postmortem/postmortem/internal/proving/stage"

var preloadedLibrary = &Technique{
	Name: "preloaded_library", Stage: stage.Persistence, ID: "T1574.006",
	Twin: "An allocator, or a command logger",
	Variations: []Variation{
		{Is: "ld.so.preload", Needs: Root, Touches: "ld.so.preload", Do: func(a *Act) {
			a.write("/etc/ld.so.preload", 0o644, addLibrary(a, a.Host.Distro.Libraries)+"\n")
		}},
		{Is: "a unit's environment", Needs: Root, Do: func(a *Act) {
			library := addLibrary(a, "/usr/local/lib")
			a.write(a.inFolder(systemUnits+"/sshd.service.d", ".conf"), 0o644, "[Service]\nEnvironment=LD_PRELOAD="+library+"\n")
			a.Host.Syslog.Say(a.run("systemctl daemon-reload"), "systemd", "Reloading.")
		}},
		{Is: "a user's profile", Needs: Login, Touches: "profile", Do: func(a *Act) {
			library := addLibrary(a, a.as.Home+"/.local/lib")
			a.extend(a.as.Home+a.Host.Distro.StartupFile(), 0o644, "export LD_PRELOAD="+library+"\n")
		}},
	},
}

func addLibrary(a *Act, folder string) string {
	return a.install(folder+"/lib"+a.name()+a.Of(".so", ".so.1", ".so.2"), a.client("dlsym", a.Of("readdir64", "execve", "accept4"))).Values[0]
}
