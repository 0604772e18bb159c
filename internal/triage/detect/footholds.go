package detect

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/artifact/config"
	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/finding"
	"github.com/postmortem/postmortem/internal/triage/intel"
)

// A phrase for a target must read well before "on" and a host's name.
const allSecrets = "every stored secret"

// closeFootholds adds what one of the intruder's traces calls for. It goes by what the trace holds, and never by its rule.
func (p *plan) closeFootholds(j *judged) {
	p.cutConnections(j)
	p.examineOtherMachine(j)
	p.stopProcess(j)
	p.closeAccounts(j)
	p.closeFiles(j)
	p.closeWayIn(j)
	for _, rule := range byTechnique {
		if j.hasTechnique(rule.techniques...) {
			p.advise(j, rule.action, finding.OfOther, rule.target, rule.reason)
		}
	}
}

// byTechnique has the steps that no file or account stands for.
var byTechnique = []struct {
	techniques     []string
	action         finding.Action
	target, reason string
}{
	{[]string{"T1110"}, finding.Patch, "logins by password", "A password was guessed. Allow SSH logins by key only, and limit which networks can reach the service."},
	{[]string{"T1068"}, finding.Patch, "the flaw that gave root", "An account became root by exploiting a program or the kernel. Install the security updates, and restart."},
	{[]string{"T1611"}, finding.Patch, "the container's privileges", "Take away its privileges and its mounts of the host's folders and of Docker's socket."},
	{[]string{"T1195"}, finding.Patch, "the malicious dependency", "Pin a clean version, and rebuild whatever was built with it."},
	{[]string{"T1040", "T1556"}, finding.Rotate, "every password that was used", "The intruder could capture them as they were used."},
	{[]string{"T1552"}, finding.Rotate, allSecrets, "The intruder looked for passwords and keys. Replace those that they could read."},
	{[]string{"T1486", "T1490", "T1485"}, finding.Restore, "the lost data", "Disconnect the backups from the host, and check that they restore. Keep any encrypted files and ransom note."},
	{[]string{"T1685", "T1686", "T1690", "T1070.003"}, finding.Restore, "logging and defences", "The intruder weakened them, or erased records. Turn back on whatever is off, and fill the gaps from logs kept elsewhere."},
	{[]string{"T1048", "T1567", "T1560", "T1074", "T1005"}, finding.Examine, "what data was taken", "Data was gathered or sent. Establish which, and ask counsel whether anyone must be told."},
}

func (p *plan) cutConnections(j *judged) {
	for _, ioc := range j.IOCs {
		kind := finding.OfDomain
		if ioc.Type == finding.Address {
			kind = finding.OfAddress
		} else if ioc.Type != finding.Domain {
			continue
		}
		step := finding.Recommendation{Action: finding.Examine, Target: ioc.Value, TargetType: kind}
		switch network := j.networkAt(ioc.Value); {
		case isLocal(ioc.Value):
			continue
		case network != "":
			step = networkStep(j, network)
		case p.values.isOwn(ioc.Value):
			continue
		case j.Stage == finding.Lateral:
			step.Reason = "The intruder tried to reach it. Collect evidence from it."
		case j.judgesLogin() && p.values.usual[ioc.Value]:
			step.Reason = "The intruder came from this address, which the staff use too. Examine the machine behind it."
		case p.values.hostile[ioc.Value] && p.values.usual[ioc.Value]:
			step.Reason = "The intruder used this address, from which the staff seem to log in too. Examine the machine behind it, and block it if it is not theirs."
		case !p.values.isForeign(j, ioc):
			continue
		case j.Hearsay(ioc.Value):
			step.Action, step.Reason = finding.Check, "Confirm this address in your proxy's logs before you block it. "+finding.ClaimedByHeader
		case kind == finding.OfAddress && !intel.Outside(ioc.Value):
			step.Reason = "The intruder used this inside address. Find the machine that had it, and collect evidence from it."
		case kind == finding.OfDomain && j.Weight == shell.Trivial && !p.values.isAboutPlanted(j):
			step.Action, step.Reason = finding.Check, "The intruder contacted this name. Block it unless it is a service that you rely on."
		case p.values.own[plainName(ioc.Value)]:
			step.Action, step.Reason = finding.Block, "The intruder used it. A record such as /etc/hosts also gives this address to a host of the case, but an intruder can forge that. Block it unless it is really yours."
		default:
			step.Action, step.Reason = finding.Block, "The intruder used it. Block it, and search your network's logs for other hosts that talked to it."
		}
		p.add(step, j)
	}
}

func networkStep(j *judged, network string) finding.Recommendation {
	step := finding.Recommendation{Action: finding.Check, Target: "the network " + network, TargetType: finding.OfOther}
	step.Reason = "A command of the intruder names this whole network. Find out whose it is before you block it."
	if j.Stage == finding.Lateral {
		step.Action = finding.Examine
		step.Reason = "The intruder probed it. Search the logs of its machines for connections from " + cmp.Or(j.host.Label(), "the host") + "."
	}
	return step
}

// examineOtherMachine names the machine that a sensor's or a relay's record is about.
func (p *plan) examineOtherMachine(j *judged) {
	if p.fleet.isElsewhere(j) && isRemoteAddress(j.Machine) && !intel.Outside(j.Machine) {
		const reason = "Network records tie this inside address to the intruder. Find the machine that had it, and collect evidence from it."
		p.add(finding.Recommendation{Action: finding.Examine, Target: j.Machine, TargetType: finding.OfAddress, Reason: reason}, j)
	}
}

func (p *plan) stopProcess(j *judged) {
	if j.Process != nil && j.Process.Running && (j.Malware || j.Weight >= shell.Odd) {
		target := strings.TrimSpace(fmt.Sprintf("%d %s", j.Process.PID, j.Process.Program))
		p.advise(j, finding.Stop, finding.OfProcess, target, "It was running when the evidence was collected. Before you stop it, check that the process id still belongs to it.")
	}
}

func (p *plan) closeAccounts(j *judged) {
	for _, name := range j.Accounts {
		switch {
		case name == "root":
			p.advise(j, finding.Rotate, finding.OfAccount, name, "The intruder changed this account. Replace its password and keys.")
		case j.hasTechnique("T1136"):
			p.advise(j, finding.Lock, finding.OfAccount, name, "The intruder added this account. End its sessions, note which files it owns, and then delete it.")
		default:
			p.advise(j, finding.Restore, finding.OfAccount, name, "The intruder changed this account. Put back its shell, password and groups.")
		}
	}
	if j.hasTechnique("T1098.007") {
		for _, name := range iocsOfType(j, finding.Account) {
			p.advise(j, finding.Restore, finding.OfAccount, name, j.Title+". Take it out of that group.")
		}
	}
	for _, login := range []*facts.Login{j.Login, j.actor} {
		if login != nil && usedCredentials(login) && (login.Trust == facts.Intruder || j.judgesLogin()) {
			p.advise(j, finding.Rotate, finding.OfAccount, login.User, "The intruder logged in as this account. End its sessions, and replace its password and keys wherever they work.")
		}
	}
}

// usedCredentials tells a login from a stay that began with a request, a job or a package.
func usedCredentials(login *facts.Login) bool {
	return login.User != "" && len(login.In) > 0
}

var secretFile = regexp.MustCompile(`(?i)^/etc/g?shadow-?$|/(\.env|\.netrc|\.pgpass|\.my\.cnf|wp-config\.php|id_[^/.]+|\.ssh|\.aws|\.kube/config|[^/]*(credential|secret|token)[^/]*|[^/]+\.(key|pem))$`)

func (p *plan) closeFiles(j *judged) {
	host := p.values.prints[j.host]
	names, roles := host.rolesIn(j)
	for _, name := range names {
		switch roles[name] {
		case planted:
			p.advise(j, finding.Remove, finding.OfFile, name, host.whyRemove(j, name))
		case altered:
			p.undoChange(j, name)
		case taken:
			if !secretFile.MatchString(name) {
				p.advise(j, finding.Examine, finding.OfFile, name, "The intruder read or copied it. Find out what it holds.")
			}
		case older:
			p.advise(j, finding.Check, finding.OfFile, name, "A finding about the intruder names it, but it may belong to the host. Remove it only if nobody can account for it.")
		case bystander:
		}
	}
	read := slices.Concat(j.Touches, filter(names, func(name string) bool { return roles[name] == taken }))
	for _, name := range read {
		if role := roles[name]; secretFile.MatchString(name) && isOnePath(name) && (role == taken || role == bystander && j.readsData()) {
			p.advise(j, finding.Rotate, finding.OfFile, name, "The intruder read it. Replace the secrets in it, wherever they work.")
		}
	}
}

func (p *footprint) whyRemove(j *judged, name string) string {
	reason := "The intruder left this file."
	switch kind := kindAt(name); {
	case kind == config.Unit:
		reason = "It starts the intruder's code. Stop and disable the unit first."
	case kind == config.Sudoers:
		reason = "It gives the intruder root's rights."
	case kind != "" && j.Stage == finding.Persistence:
		reason = "It runs the intruder's commands, or lets them back in."
	case facts.IsScript(name):
		reason = "It is the intruder's page. Compare the rest of the site with a trusted copy."
	case j.Malware && j.File != nil && j.File.Path == name:
		reason = "It is the intruder's code."
	}
	return reason + p.whereToLook(name)
}

// whereToLook is a sentence for a file that the evidence lacks, or empty.
func (p *footprint) whereToLook(name string) string {
	switch {
	case p.Lstat(name) != nil:
	case facts.IsScript(name) && p.Web.Scripts.Get(name) != nil:
		return " This is its path in web requests, not on disk, so look for it under the site's folder."
	case p.Seen&artifact.HostFiles != 0:
		return " It is not in the evidence, and may be gone already."
	}
	return ""
}

func (p *plan) undoChange(j *judged, name string) {
	kind := kindAt(name)
	keys := filter(j.Keys, func(key string) bool { return key != "" })
	if kind == config.AuthorizedKeys && len(keys) > 0 {
		const reason = "It lets the intruder log in. Delete only this key's line, and look for the same key on other hosts."
		for _, key := range keys {
			p.add(finding.Recommendation{Action: finding.Remove, Host: p.hostOf[j.id], Target: key, TargetType: finding.OfKey, File: name, Reason: reason}, j)
		}
		return
	}
	isAccountList := kind == config.Accounts || kind == config.Passwords || kind == config.Groups
	if isAccountList && len(iocsOfType(j, finding.Account)) > 0 {
		return // the step on the account covers its lines
	}
	if kind == config.ShellStartup && j.Weight <= shell.Routine && p.has(finding.Lock, j, j.host.HomeOf(name)) {
		return // it came with an account that is to be deleted
	}
	reason := "The intruder wrote to it, and the host may need it. Put back a trusted copy, or remove it if it should not exist."
	switch owned := j.host.Packages.Owner(name); {
	case kind != "":
		reason = "The intruder changed it. Take out their lines and keep the rest, or remove it if all of it is theirs."
	case owned != nil:
		reason = "The intruder changed it. Put back its content, mode and capabilities from a trusted copy of the package " + owned.Package + "."
	case facts.IsScript(name):
		reason = "It may be the site's own page, with the intruder's code added. Put back a trusted copy, or remove it if the site never had it."
		reason += p.values.prints[j.host].whereToLook(name)
	}
	p.advise(j, finding.Restore, finding.OfFile, name, reason)
}

// grantedIntruder reports whether a trace outside the chain gives root's rights to an account that the intruder then used them with.
func grantedIntruder(j *judged, own []*judged) bool {
	if j.File == nil || j.Stage != finding.Escalation || j.Weight < shell.Odd {
		return false
	}
	granted := iocsOfType(j, finding.Account)
	return slices.ContainsFunc(own, func(used *judged) bool {
		byGranted := slices.Contains(granted, used.User) || used.actor != nil && slices.Contains(granted, used.actor.User)
		return byGranted && used.isFirm() && used.showsRoot()
	})
}

// closeWayIn names the page that was attacked. If that page is the intruder's own, the flaw is whatever let them write it.
func (p *plan) closeWayIn(j *judged) {
	cameByWeb := j.Login != nil && j.Login.Method == facts.ViaWeb
	if !j.hasTechnique("T1190", "T1505.003") && (!cameByWeb || j.Stage != finding.Access) {
		return
	}
	page := attackedPage(j)
	file := fileOfPage(j.host, page)
	isTheirs := j.hasTechnique("T1505.003") || p.values.planted[hostPath{j.host, cmp.Or(file, page)}]
	if page == "" || isTheirs {
		if !p.hasFlawedPage[j.host] {
			p.advise(j, finding.Patch, finding.OfOther, "the web application", "The intruder ran code through it. Find and fix the flaw that let them, and stop the web server from running scripts in any folder that the application can write to.")
		}
		return
	}
	p.hasFlawedPage[j.host] = true
	kind, target := finding.OfFile, file
	if file == "" {
		kind, target = finding.OfOther, "the page "+page
	}
	p.advise(j, finding.Patch, kind, target, "The intruder got in through this page. Take it offline until its flaw is fixed.")
}

// attackedPage is the path of the first request that a trace cites, or empty.
func attackedPage(j *judged) string {
	for _, mark := range j.Marks {
		for _, hit := range j.host.Web.Hits {
			if hit.File == mark.File && hit.Offset == mark.Offset {
				page, _, _ := strings.Cut(hit.Path, "?")
				return page
			}
		}
	}
	return ""
}

// fileOfPage is empty unless exactly one file could be the page.
func fileOfPage(h *facts.Host, page string) (name string) {
	if !strings.HasPrefix(page, "/") || !facts.IsScript(page) {
		return ""
	}
	for _, file := range h.Files() {
		if file.Loose() || !strings.HasSuffix(file.Path, page) {
			continue
		}
		if name != "" {
			return ""
		}
		name = file.Path
	}
	return name
}
