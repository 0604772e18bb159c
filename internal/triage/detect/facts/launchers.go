package facts

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
)

// Launcher is what runs programs with nobody logged in: a service, a job or a container.
type Launcher struct {
	// Kind is ViaService, ViaJob or ViaContainer.
	Kind string
	// Name is its program's or its unit's, if that is known.
	Name, Account string
	// Exposed is set for a service that answers the network, and Web if it is a web server.
	Exposed, Web bool
	// Application is set for a service that is not there to manage the host: it has its own account, or runs in Java or Node.
	Application bool

	// stays are its periods of work that a trace fell in, in time order.
	stays []*Login
}

func (l *Launcher) String() string {
	switch {
	case l.Kind == ViaContainer:
		return "a container"
	case l.Kind == ViaJob:
		return "a scheduled job of " + l.Account
	case l.Name != "":
		return "the service " + l.Name + " (as " + l.Account + ")"
	case l.Web:
		return "the web server (as " + l.Account + ")"
	case l.Account == "root":
		return "a root process outside any login"
	}
	return "the service that runs as " + l.Account
}

// Actor is whom a process descends from. At most one field is set.
type Actor struct {
	Login    *Login
	Launcher *Launcher
}

// launcherKey tells launchers apart. A service with an account of its own is one, however many processes it has.
type launcherKey struct {
	kind, account, name string
	top                 *Process
}

func (h *Host) launcher(key launcherKey) *Launcher {
	// Every run of one command line is the same job.
	if key.top != nil && key.top.Command != nil {
		key.name, key.top = key.top.Command.Text, nil
	}
	known := h.System.launchers[key]
	if known == nil {
		known = &Launcher{Kind: key.kind, Account: key.account}
		if key.kind == ViaService {
			known.Application = key.account != "root"
			known.Exposed = isServerAccount(key.account)
			known.Web = isWebAccount(key.account)
		}
		h.System.launchers[key] = known
	}
	return known
}

// ActorOf follows a process's ancestors up to a login, a service, a job or a container.
func (h *Host) ActorOf(p *Process) Actor {
	if p.actor == nil {
		p.actor = new(h.findActor(p))
	}
	return *p.actor
}

// ActorOfCommand takes a server's account for its service, where no record gives the command's process.
func (h *Host) ActorOfCommand(command *Command) Actor {
	if command.Process != nil {
		if actor := h.ActorOf(command.Process); actor != (Actor{}) {
			return actor
		}
	}
	if command.Action == artifact.Sudo && isServerAccount(command.User) && !h.isLoggedIn(command.User, command.At) {
		return Actor{Launcher: h.launcher(launcherKey{kind: ViaService, account: command.User})}
	}
	return Actor{}
}

func (h *Host) isLoggedIn(account string, at time.Time) bool {
	return slices.ContainsFunc(h.System.OpenAt(at), func(login *Login) bool { return len(login.In) > 0 && login.ActsAs(account, at) })
}

func (h *Host) findActor(p *Process) Actor {
	// Going up, child is the process that the ancestor at hand started, and owned the highest that is not root's.
	var child, owned *Process
	for ancestor := range p.Lineage() {
		if ancestor.Account != "" && ancestor.Account != "root" {
			owned = ancestor
		}
		role := ancestor.role()
		switch {
		case role.serves && (child != nil || ancestor.Implied) && !isTypedAtTerminal(ancestor):
			return Actor{Launcher: h.server(ancestor, ancestor.Name(), cmp.Or(owned, p))}
		case role.schedules && child != nil:
			return Actor{Launcher: h.launcher(launcherKey{kind: ViaJob, account: cmp.Or(child.Account, child.As, "root"), top: child})}
		case role.runsContainers && child != nil && !p.role().runsContainers, ancestor.Container != "" && ancestor.Parent == nil:
			return h.inContainer(cmp.Or(child, ancestor), owned)
		case role.logsIn && h.System.loginByPID(ancestor, p) != nil:
			return Actor{Login: h.System.loginByPID(ancestor, p)}
		case ancestor.PID == 1:
			return h.actorBySession(p, cmp.Or(child, ancestor), owned)
		}
		child = ancestor
	}
	return h.actorBySession(p, child, owned)
}

// isTypedAtTerminal tells a client that shares its server's name, such as mysql, from the server.
func isTypedAtTerminal(p *Process) bool { return p.Terminal != "" && p.Session != artifact.NoSession }

func (h *Host) server(process *Process, name string, owned *Process) *Launcher {
	key := launcherKey{kind: ViaService, account: cmp.Or(owned.Account, process.Account, "root")}
	if key.account == "root" {
		key.name = name
	}
	service := h.launcher(key)
	service.Name, service.Exposed = cmp.Or(service.Name, name), true
	service.Web = service.Web || webServer.MatchString(name)
	return service
}

func (h *Host) inContainer(top, owned *Process) Actor {
	if owned != nil && isServerAccount(owned.Account) {
		return Actor{Launcher: h.launcher(launcherKey{kind: ViaService, account: owned.Account})}
	}
	key := launcherKey{kind: ViaContainer, name: top.Container}
	if key.name == "" {
		key.top = top
	}
	return Actor{Launcher: h.launcher(key)}
}

// actorBySession is for a process with no telling ancestor on record. Top is the highest that is.
func (h *Host) actorBySession(p, top, owned *Process) Actor {
	s := h.System
	if login := s.loginBySession(p); login != nil {
		return Actor{Login: login}
	}
	unit := unitOf(p)
	sessionsAreKept := len(s.bySession) > 0
	outsideLogins := p.Session == artifact.NoSession || unit != ""
	switch {
	case p.Container != "":
		return h.inContainer(p, owned)
	case scheduler.MatchString(unit), p.Session > 0 && sessionsAreKept && p.Terminal == "" && !h.isLoggedIn(p.LoggedIn, p.At):
		return Actor{Launcher: h.launcher(launcherKey{kind: ViaJob, account: cmp.Or(p.LoggedIn, top.Account, p.Account), top: top})}
	case isServer(unit):
		return Actor{Launcher: h.server(p, unit, cmp.Or(owned, p))}
	case p.Session > 0:
		return Actor{}
	case !sessionsAreKept && unit == "" && h.isLoggedIn(cmp.Or(owned, p).Account, p.At):
		return Actor{} // without pam_loginuid, a login's processes have no session either
	case owned != nil && (outsideLogins || isServerAccount(owned.Account)):
		service := h.launcher(launcherKey{kind: ViaService, account: owned.Account})
		service.Name = cmp.Or(service.Name, unit)
		return Actor{Launcher: service}
	case outsideLogins:
		service := h.launcher(launcherKey{kind: ViaService, account: "root", top: top})
		service.Name = cmp.Or(service.Name, unit, daemonName(top))
		if top != p && applicationRuntime.MatchString(top.Name()) {
			service.Name, service.Application = cmp.Or(service.Name, top.Name()), true
		}
		return Actor{Launcher: service}
	}
	return Actor{}
}

// daemonName is that of the script or program that the service manager started, or empty.
func daemonName(top *Process) string {
	switch {
	case top.ParentPID != 1 || top.Terminal != "" || top.Command == nil || len(top.Command.Programs) == 0:
		return ""
	case shell.GivesShell(top.Name()) && len(top.Command.Programs) > 1:
		script := slices.IndexFunc(top.Command.Programs, func(name string) bool { return !shell.GivesShell(path.Base(name)) })
		return path.Base(top.Command.Programs[max(0, script)])
	}
	return path.Base(top.Command.Programs[0])
}

// unitOf names the system service that a process or an ancestor belongs to, without its suffix.
func unitOf(p *Process) string {
	for ancestor := range p.Lineage() {
		if ancestor.Unit == "" {
			continue
		}
		name, isService := strings.CutSuffix(ancestor.Unit, ".service")
		name, _, _ = strings.Cut(name, "@")
		if !isService || slices.Contains([]string{"user", "ssh", "sshd", "getty", "serial-getty"}, name) {
			return ""
		}
		return name
	}
	return ""
}
