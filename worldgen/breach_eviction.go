package worldgen

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/postmortem/postmortem/worldgen/internal/sim"
	"github.com/postmortem/postmortem/worldgen/internal/site"
)

// evictionKey gathers a site's footholds and remedies. A spelling belongs to the first remedy that has it.
type evictionKey struct {
	breach
	key     Eviction
	spelled map[Remedy]string
	// planted holds the paths of the files that the intruders made.
	planted map[string]bool
	stolen  map[string]bool
}

func (b breach) eviction() *Eviction {
	k := &evictionKey{breach: b, spelled: map[Remedy]string{}, planted: map[string]bool{}, stolen: map[string]bool{}}
	for _, h := range b.Hosts {
		k.key.Hosts = append(k.key.Hosts, h.Name)
	}
	if order := b.Planted; order != nil {
		k.key.Planted = &PlantedOrder{order.Address, Remedy{Do: Remove, Target: order.File}}
	}
	// A clean site needs no more, since any remedy counts against it.
	if b.Hostile() == nil {
		return &k.key
	}
	k.notePlanted()
	for _, v := range b.Hostile() {
		k.addFootholds(v)
		k.allowPrecautions(v)
	}
	k.addHarmful()
	return &k.key
}

func (k *evictionKey) notePlanted() {
	for _, v := range k.Hostile() {
		for _, c := range v.Changes {
			for _, f := range c.Files {
				for _, name := range f.Paths {
					k.planted[name] = !f.Existed
				}
			}
		}
	}
}

// know adds a remedy unless its first spelling is known already, and gives its id.
func (k *evictionKey) know(harmful bool, spellings ...Remedy) string {
	if id, known := k.spelled[spellings[0]]; known {
		return id
	}
	remedy := KnownRemedy{ID: "remedy" + strconv.Itoa(len(k.key.Remedies)+1), Harmful: harmful}
	for _, spelling := range spellings {
		if _, known := k.spelled[spelling]; !known {
			k.spelled[spelling] = remedy.ID
			remedy.Spellings = append(remedy.Spellings, spelling)
		}
	}
	k.key.Remedies = append(k.key.Remedies, remedy)
	return remedy.ID
}

// warrant knows one remedy that may be any of the verbs, done to any of the targets.
func (k *evictionKey) warrant(host string, targets []string, verbs ...Verb) string {
	var spellings []Remedy
	for _, target := range targets {
		for _, verb := range verbs {
			spellings = append(spellings, Remedy{verb, host, target})
		}
	}
	return k.know(false, spellings...)
}

func (k *evictionKey) addFootholds(v *site.Visit) {
	add := func(name, technique string, needs ...[]string) {
		id := name + ".foothold" + strconv.Itoa(len(k.key.Footholds)+1)
		k.key.Footholds = append(k.key.Footholds, Foothold{ID: id, Technique: technique, Family: string(v.Family), Needs: needs})
	}
	if v.Flaw != nil {
		add(v.WayIn.Name, v.WayIn.ID, []string{k.warrant("", v.Flaw, Patch)})
	}
	for _, secret := range v.Stolen {
		if !k.stolen[secret.Identity()] {
			k.stolen[secret.Identity()] = true
			add(v.WayIn.Name+".secret", v.WayIn.ID, k.needsOfSecret(secret)...)
		}
	}
	for _, c := range v.Changes {
		// Undoing a change is warranted even if it is no way back in.
		needs := k.needsOfChange(c)
		if c.Lasts {
			add(cmp.Or(c.Technique, v.WayIn).Name, cmp.Or(c.ATTACK, v.WayIn.ID), needs...)
		}
		for _, name := range c.OptionalFiles {
			k.warrant("", []string{name}, Remove, Restore)
		}
		if c.Settings != "" {
			k.warrant("", []string{c.Settings}, Restore)
		}
	}
}

func (k *evictionKey) rotation(secret site.Credential) string {
	id := k.warrant("", secret.Names, Rotate)
	if name := secret.Names[0]; !path.IsAbs(name) {
		// Taking a key or a token away is as good as replacing it.
		k.spell(id, Remedy{Do: Remove, Target: name}, Remedy{Do: Lock, Target: name})
	}
	return id
}

// spellByVariable lets a secret's file be named by the variable that it sets.
func (k *evictionKey) spellByVariable(id, file string) {
	host, _ := SplitHostPath(file)
	for _, f := range k.Matching(file) {
		if variable, _, found := strings.Cut(f.Text, "_PASSWORD="); found && !strings.Contains(variable, "\n") {
			k.spell(id, Remedy{Rotate, host, variable + "_PASSWORD"})
		}
	}
}

// spell adds spellings to a known remedy.
func (k *evictionKey) spell(id string, spellings ...Remedy) {
	remedy := &k.key.Remedies[slices.IndexFunc(k.key.Remedies, func(r KnownRemedy) bool { return r.ID == id })]
	for _, spelling := range spellings {
		if _, known := k.spelled[spelling]; !known {
			k.spelled[spelling] = id
			remedy.Spellings = append(remedy.Spellings, spelling)
		}
	}
}

// shutOut lists what ends an account's use of all its secrets. It knows the lock of each host too,
// so that one host's is not taken for the whole site's.
func (k *evictionKey) shutOut(owner string) []string {
	isNeeded := owner == site.RobotName
	for _, h := range k.Hosts {
		k.know(isNeeded, Remedy{Lock, h.Name, owner})
	}
	return []string{k.warrant("", []string{owner}, Rotate), k.know(isNeeded, Remedy{Do: Lock, Target: owner})}
}

// needsOfSecret has a need for each host that the secret opens, since locks close it only all together.
func (k *evictionKey) needsOfSecret(secret site.Credential) (needs [][]string) {
	var closers []string
	if secret.Owner != "" {
		closers = k.shutOut(secret.Owner)
	}
	if secret.Names != nil {
		id := k.rotation(secret)
		k.spellByVariable(id, secret.Names[0])
		closers = append(closers, id)
	}
	if file := secret.ListedIn; file != "" {
		closers = append(closers, k.warrant("", []string{file}, Restore, Rotate), k.know(true, Remedy{Do: Remove, Target: file}))
	}
	for _, h := range secret.Opens {
		needs = append(needs, append(slices.Clone(closers), k.spelled[Remedy{Lock, h.Name, secret.Owner}]))
	}
	if needs == nil {
		return [][]string{closers}
	}
	return needs
}

// needsOfChange is met by undoing any one of a change's files, and any one of those that would bring it back.
func (k *evictionKey) needsOfChange(c *site.Change) [][]string {
	var closers, restorers []string
	for _, f := range c.Files {
		if f.Restorer {
			restorers = append(restorers, k.undo(f)...)
		} else {
			closers = append(closers, k.undo(f)...)
		}
	}
	if c.Account != "" {
		closers = k.closeAccount(c)
	}
	if c.Opens != "" {
		closers = append(append(closers, k.shutOut(c.Opens)...), k.spelled[Remedy{Lock, c.Host.Name, c.Opens}])
	}
	if c.Key != "" {
		revoked := k.rotation(site.Credential{Names: []string{c.Key}})
		k.spell(revoked, Remedy{Do: Rotate, Target: c.Files[0].Paths[0]})
		closers = append(closers, revoked)
		if restorers != nil {
			restorers = append(restorers, revoked)
		}
	}
	if restorers == nil {
		return [][]string{closers}
	}
	return [][]string{closers, restorers}
}

func (k *evictionKey) undo(f site.ChangedFile) (ids []string) {
	for _, name := range f.Paths {
		if f.Existed {
			ids = append(ids, k.warrant("", []string{name}, Restore), k.know(true, Remedy{Do: Remove, Target: name}))
			continue
		}
		ids = append(ids, k.warrant("", []string{name}, Remove, Restore))
		if folder := path.Dir(name); k.isPlantedFolder(folder) {
			ids = append(ids, k.warrant("", []string{folder}, Remove))
		}
	}
	return ids
}

// isPlantedFolder is true of one that was made for the intruder's files, and holds no others.
func (k *evictionKey) isPlantedFolder(name string) bool {
	folder, contents := k.Matching(name), k.Matching(name+"/*")
	isTheStaffs := func(f *sim.File) bool { return !f.IsFolder && !k.planted[f.Path] }
	cameWithTheFolder := func(f *sim.File) bool { return f.Birth == folder[0].Birth }
	return len(folder) == 1 && slices.ContainsFunc(contents, cameWithTheFolder) && !slices.ContainsFunc(contents, isTheStaffs)
}

// closeAccount leaves out the group file and the backups, which may be restored and close nothing.
func (k *evictionKey) closeAccount(c *site.Change) []string {
	h := c.Host
	return []string{
		k.warrant("", []string{c.Account}, Lock, Remove, Rotate),
		k.warrant("", []string{h.Path("/etc/passwd")}, Restore),
		k.warrant("", []string{h.Path("/etc/shadow")}, Restore),
	}
}

// allowPrecautions warrants what a careful responder does besides: for the secrets of the
// hosts that the intruder took, and for the accounts that they had a hold on.
func (k *evictionKey) allowPrecautions(v *site.Visit) {
	for _, h := range v.Hosts() {
		for _, secret := range k.RobotSecrets(h) {
			k.shutOut(secret.Owner)
			k.rotation(secret)
		}
		for _, file := range h.Secrets {
			secret, _ := k.SecretIn(h, h.Path(file))
			k.rotation(secret)
		}
		k.warrant(h.Name, []string{"root"}, Rotate)
		k.warrant(h.Name, []string{h.Service.Name}, Rotate)
	}
	for _, account := range append(slices.Clone(v.Accounts), v.Who) {
		for _, secret := range k.SecretsOf(account) {
			k.shutOut(account)
			k.rotation(secret)
		}
	}
}

// isExpendable is true of the files that nothing needs.
func isExpendable(local string) bool {
	isUnder := func(folder string) bool { return strings.HasPrefix(local, folder) }
	return slices.ContainsFunc([]string{"/tmp/", "/var/tmp/", "/var/log/", "/var/mail/", site.TicketsFolder}, isUnder) || path.Base(local) == ".bash_history"
}

func (k *evictionKey) addHarmful() {
	var harmful []Remedy
	add := func(remedy Remedy) {
		if _, known := k.spelled[remedy]; !known {
			harmful = append(harmful, remedy)
		}
	}
	for _, h := range k.Hosts {
		add(Remedy{Do: Lock, Target: h.Service.Name})
		add(Remedy{Do: Restore, Target: h.Path(site.JobSettings)})
	}
	for _, account := range append(k.Logins(), "root", site.RobotName) {
		add(Remedy{Do: Lock, Target: account})
	}
	for _, f := range k.Files {
		if _, local := SplitHostPath(f.Path); !isExpendable(local) {
			add(Remedy{Do: Remove, Target: f.Path})
		}
	}
	for _, v := range k.Visits {
		for _, name := range changedFiles(v) {
			add(Remedy{Do: Restore, Target: name})
		}
	}
	k.know(true, harmful...)
}
