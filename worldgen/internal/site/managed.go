package site

import (
	"cmp"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/proving/stage"
	"github.com/postmortem/postmortem/worldgen/internal/draw"
	"github.com/postmortem/postmortem/worldgen/internal/sim"
	"github.com/postmortem/postmortem/worldgen/internal/technique"
)

// list is a kind of managed file, to which changes add a line.
type list struct {
	// Technique is nil if no line of the list lets anyone in.
	*technique.Technique
	path     func(*sim.Distro) string
	subjects []string
	newEntry func(draw.Stream, *Host) entry
}

// entry is one line of a managed file.
type entry struct {
	line string
	// remote is an outside name in it, and key the fingerprint of a key in it.
	remote, key string
	// onHost and inRepository are when it got there. Zero means never.
	onHost, inRepository sim.Time
}

type managedFile struct {
	*list
	entries []entry
	// editedByHand keeps an intruder's edit apart from others, so that one login explains one line.
	editedByHand bool
}

func describe(name string, in stage.Stage, id, is, twin string) *technique.Technique {
	return &technique.Technique{Name: name, Stage: in, ID: id, Twin: twin, Variations: []technique.Variation{{Is: is}}}
}

func always(path string) func(*sim.Distro) string { return func(*sim.Distro) string { return path } }

func keyEntry(dice draw.Stream, comment string) entry {
	key := sim.NewKey(dice)
	return entry{line: key.Public + " " + comment, key: key.Fingerprint}
}

var (
	supportKey = &list{
		describe("support_key", stage.Persistence, "T1098.004", "a key for the robot's account", "A standby key for the robot"),
		always("/etc/ssh/authorized_keys.d/" + RobotName),
		[]string{"Add a standby key for the robot", "Key for the spare builder"},
		func(dice draw.Stream, h *Host) entry { return keyEntry(dice, "standby@"+h.NewName(dice)) },
	}
	sshAuthority = &list{
		describe("ssh_authority", stage.Persistence, "T1098.004", "a certificate authority that sshd trusts", "The next authority of the site"),
		always("/etc/ssh/trusted_user_ca_keys"),
		[]string{"Trust the next signing key", "Add the break-glass authority"},
		func(dice draw.Stream, h *Host) entry { return keyEntry(dice, "ca@"+h.NewName(dice)) },
	}
	packageSource = &list{
		describe("package_source", stage.Persistence, "T1195.002", "a source of automatic upgrades", "A vendor's package repository"),
		func(d *sim.Distro) string {
			return d.Either("/etc/apt/sources.list.d/site.list", "/etc/yum.repos.d/site.mirrorlist")
		},
		[]string{"Add a vendor's packages", "Take upgrades from upstream"},
		func(dice draw.Stream, h *Host) entry {
			vendor := h.NewDomain(dice)
			return entry{line: h.Distro.Either("deb https://"+vendor+"/apt stable main", "https://"+vendor+"/el9/x86_64"), remote: vendor}
		},
	}
	kernelSettings = &list{
		nil, always("/etc/sysctl.d/60-site.conf"),
		[]string{"Tune the kernel", "Raise a limit"},
		func(dice draw.Stream, _ *Host) entry {
			name := dice.Of("net.core.somaxconn", "fs.inotify.max_user_watches", "net.core.netdev_max_backlog", "fs.aio-max-nr", "vm.min_free_kbytes", "kernel.msgmnb")
			return entry{line: name + " = " + dice.Number(4096, 90000)}
		},
	}
	lists = []*list{supportKey, sshAuthority, packageSource, kernelSettings}
)

func (s *Site) allows(t *technique.Technique) bool {
	return t == nil || slices.ContainsFunc(s.Techniques, func(allowed *technique.Technique) bool { return allowed.Name == t.Name })
}

func (s *Site) manageFiles(dice draw.Stream, h *Host) {
	sshd := h.File("/etc/ssh/sshd_config")
	sshd.Text += "AuthorizedKeysFile .ssh/authorized_keys /etc/ssh/authorized_keys.d/%u\nTrustedUserCAKeys /etc/ssh/trusted_user_ca_keys\n"
	for _, l := range lists {
		f := &managedFile{list: l}
		for range dice.Between(1, 3) {
			old := l.newEntry(dice, h)
			old.onHost = h.LongAgo()
			old.inRepository = old.onHost
			f.entries = append(f.entries, old)
		}
		h.managed = append(h.managed, f)
	}
}

// pickManaged gives nil if every list that lets someone in is asked for, and excluded.
func (s *Site) pickManaged(dice draw.Stream, h *Host, letsIn bool) *managedFile {
	return pickAny(dice, h.managed, func(f *managedFile) bool { return s.allows(f.Technique) && (f.Technique != nil || !letsIn) })
}

func (f *managedFile) pathOn(h *Host) string { return f.path(h.Distro) }

// repositoryName is the file's name within the repository.
func (f *managedFile) repositoryName(h *Host) string { return h.Name + f.pathOn(h) }

func (f *managedFile) repositoryPath(h *Host) string {
	return RepositoryPath + "/" + f.repositoryName(h)
}

// add keeps an entry, and describes what it did to the host.
func (f *managedFile) add(h *Host, e entry) *Change {
	f.entries = append(f.entries, e)
	c := &Change{
		Technique: f.Technique, Host: h, Key: e.key, Lasts: f.Technique != nil, Times: []sim.Time{e.onHost},
		Files: []ChangedFile{{Paths: []string{h.Path(f.pathOn(h))}, Existed: true}},
	}
	if f.Technique != nil {
		c.ATTACK = f.ID
	}
	if e.remote != "" {
		c.Remotes = []Remote{{Name: e.remote}}
	}
	return c
}

// editByHand adds a line in a login.
func (f *managedFile) editByHand(dice draw.Stream, h *Host, session *sim.Session) entry {
	e := f.newEntry(dice, h)
	f.editedByHand = true
	session.Run(h.Root, dice.Of("vi ", "nano ")+f.pathOn(h))
	e.onHost = session.Linger(10*sim.Second, sim.Minute)
	return e
}

func (f *managedFile) commitOf(dice draw.Stream, h *Host, e entry, at sim.Time, by pusher) commit {
	return commit{subject: draw.Pick(dice, f.subjects) + " on " + h.Name, at: at, pusher: by, file: f.repositoryName(h), added: e.line}
}

// roll sends a new line to a host through the pipeline.
func (s *Site) roll(dice draw.Stream, h *Host, f *managedFile, at sim.Time, by pusher) (*Visit, *commit) {
	e := f.newEntry(dice, h)
	c := s.push(dice, f.commitOf(dice, h, e, at, by))
	c.credits = s.creditsFor(dice, c)
	e.inRepository, e.onHost = at, s.run(dice, h, c, f.pathOn(h))
	change := f.add(h, e)
	change.Files = append(change.Files, ChangedFile{Paths: []string{f.repositoryPath(h)}, Existed: true, Restorer: true})
	return &Visit{
		Host: h, Who: by.user, Began: []sim.Time{at, e.onHost}, Changes: []*Change{change},
		Proofs: []Proof{c.pushRecord(), {RunsPath, c.id, c.id + " ok"}}, Paths: []string{HistoryPath, PushesPath, RunsPath},
		Authority: Proof{HistoryPath, c.id, "commit " + c.id},
	}, c
}

func (s *Site) writeManaged(h *Host, f *managedFile) {
	text, written := f.render(func(e entry) sim.Time { return e.onHost })
	h.Create(f.pathOn(h), 0o644, h.Root, h.Installed+sim.Hour, sim.Content{}).Rewrite(written, sim.Text(text))
	text, written = f.render(func(e entry) sim.Time { return e.inRepository })
	s.writeRecord(f.repositoryPath(h), written, text)
}

func (f *managedFile) render(arrival func(entry) sim.Time) (text string, written sim.Time) {
	present := those(f.entries, func(e entry) bool { return arrival(e) != 0 })
	slices.SortStableFunc(present, func(a, b entry) int { return cmp.Compare(arrival(a), arrival(b)) })
	lines := []string{"# Managed by the configuration repository"}
	for _, e := range present {
		lines = append(lines, e.line)
	}
	return strings.Join(lines, "\n") + "\n", arrival(present[len(present)-1])
}
