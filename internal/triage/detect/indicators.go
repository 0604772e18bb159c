package detect

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/artifact/config"
	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/finding"
	"github.com/postmortem/postmortem/internal/triage/intel"
)

// listIndicators keeps those IOCs of the serious findings that are worth hunting for on other hosts.
func (o *Outcome) listIndicators(all []*judged) {
	values := newValueFilter(o, all)
	times := newValueTimes(o, all)
	traces := map[string]*judged{}
	for _, j := range all {
		traces[j.id] = j
	}
	var listed []finding.Indicator
	index, wanted := map[finding.IOC]int{}, map[finding.IOC]bool{}
	for _, f := range o.Findings {
		if !f.Severity.AtLeast(finding.Medium) || f.Confidence == finding.Unverified {
			continue
		}
		j := traces[f.ID]
		iocs := slices.Concat(f.IOCs, values.plantedByCommands(j, o.words))
		for _, ioc := range iocs {
			if _, seen := index[ioc]; !seen {
				index[ioc] = len(listed)
				listed = append(listed, finding.Indicator{IOC: ioc})
			}
			indicator := &listed[index[ioc]]
			indicator.Findings = append(indicator.Findings, f.ID)
			if at := reportable(times.of(j, ioc)); at != nil && (indicator.FirstSeen == nil || at.Before(*indicator.FirstSeen)) {
				indicator.FirstSeen = at
			}
		}
		for _, ioc := range values.worthHunting(j, iocs) {
			wanted[ioc] = true
		}
	}
	o.Indicators = nil
	for _, indicator := range listed {
		if o.intel != nil {
			indicator.Intel = o.intel.Lookup(indicator.IOC)
		}
		if isListed := indicator.Intel != nil && indicator.Intel.Verdict == "malicious"; isListed || wanted[indicator.IOC] {
			o.Indicators = append(o.Indicators, indicator)
		}
	}
	o.markClaimed()
	slices.SortStableFunc(o.Indicators, func(a, b finding.Indicator) int { return cmp.Compare(a.Type, b.Type) })
}

// valueFilter tells an intruder's values from those that any host, or this case's own, would have.
type valueFilter struct {
	prints map[*facts.Host]*footprint
	// own has the names and addresses of the case's hosts, and usual the sources of their staff.
	own, usual map[string]bool
	// hostile has the outside addresses and names that a grave trace gives, which neither of those excuses.
	hostile map[string]bool
	// planted has the files that a step of the chain shows to be the intruder's.
	planted map[hostPath]bool
}

type hostPath struct {
	host *facts.Host
	path string
}

func newValueFilter(o *Outcome, all []*judged) *valueFilter {
	v := &valueFilter{prints: footprintsOf(o.Examined, all), own: map[string]bool{}, usual: map[string]bool{}, hostile: map[string]bool{}, planted: map[hostPath]bool{}}
	for i, examined := range o.Examined {
		for _, name := range slices.Concat(namesOf(examined.Host), o.Hosts[i].Addresses) {
			v.own[strings.ToLower(name)] = true
		}
		for _, login := range examined.System.Logins {
			if login.Trust == facts.Usual {
				v.usual[login.Source] = true
			}
		}
	}
	for _, j := range filter(all, (*judged).inChain) {
		for _, remote := range j.hostileRemotes() {
			// A login's source may be a host of the case or the staff's office, and is then examined instead.
			cameFromPeer := j.judgesLogin() && (v.usual[remote] || o.fleet.owners[remote] != nil)
			if !cameFromPeer && !slices.ContainsFunc(o.Hosts, func(h finding.Host) bool { return strings.EqualFold(h.Name, remote) }) {
				v.hostile[remote] = true
			}
		}
		_, roles := v.prints[j.host].rolesIn(j)
		for name, role := range roles {
			if role == planted {
				v.planted[hostPath{j.host, name}] = true
			}
		}
	}
	return v
}

// hostileRemotes gives the outside addresses and public names of a grave trace, but for the machine that it is about.
func (j *judged) hostileRemotes() (remotes []string) {
	if j.Weight != shell.Grave || j.Background != "" {
		return nil
	}
	for _, ioc := range filter(j.IOCs, isRemoteIOC) {
		isOutside := intel.Outside(ioc.Value) || finding.IsPublicName(ioc.Value)
		if isOutside && ioc.Value != j.Machine && !intel.IsPublicService(ioc.Value) {
			remotes = append(remotes, ioc.Value)
		}
	}
	return remotes
}

// isStaffs is true of an address from which the staff log in.
func (v *valueFilter) isStaffs(address string) bool { return v.usual[address] && !v.hostile[address] }

// isOwn is true of an address or a name of one of the case's hosts, with or without an inside domain.
func (v *valueFilter) isOwn(host string) bool {
	if v.hostile[host] {
		return false
	}
	host = strings.ToLower(host)
	short, _, _ := strings.Cut(host, ".")
	return v.own[host] || v.own[short] && !finding.IsPublicName(host)
}

func (v *valueFilter) isAboutPlanted(j *judged) bool {
	return j.File != nil && v.planted[hostPath{j.host, j.File.Path}]
}

// namesOf gives a host's name, and the addresses and other names that /etc/hosts has for it.
func namesOf(h *facts.Host) []string {
	full := plainName(h.Label())
	short, _, _ := strings.Cut(full, ".")
	names := []string{full}
	for _, entry := range hostsFileOf(h) {
		if slices.Contains(entry.names, short) || slices.Contains(entry.names, full) {
			names = append(append(names, entry.address), entry.names...)
		}
	}
	return names
}

// plantedByCommands gives the intruder's files that a trace's commands write, and that it does not list itself.
func (v *valueFilter) plantedByCommands(j *judged, words wording) (paths []finding.IOC) {
	if !j.isFirm() {
		return nil
	}
	names, roles := v.prints[j.host].rolesIn(j)
	for _, name := range names {
		isListed := slices.Contains(iocsOfType(j, finding.Path), name)
		if roles[name] == planted && !isListed && len(name) <= maxIOC {
			paths = append(paths, finding.IOC{Type: finding.Path, Value: words.text(name)})
		}
	}
	return paths
}

func (v *valueFilter) worthHunting(j *judged, iocs []finding.IOC) (kept []finding.IOC) {
	_, roles := v.prints[j.host].rolesIn(j)
	var commands []finding.IOC
	for _, ioc := range iocs {
		keep := false
		switch ioc.Type {
		case finding.Address, finding.Domain:
			keep = v.isForeign(j, ioc) && j.networkAt(ioc.Value) == ""
		case finding.Path:
			keep = roles[ioc.Value] == planted
		case finding.Hash:
			keep = isForeignHash(j, ioc.Value, roles)
		case finding.Account:
			keep = isTellingAccount(j, ioc.Value)
		case finding.Command:
			commands = append(commands, ioc)
		case finding.Timestamp:
		}
		if keep {
			kept = append(kept, ioc)
		}
	}
	commands = filter(commands, func(command finding.IOC) bool { return v.isTellingCommand(j, command.Value) })
	return append(kept, innermost(commands)...)
}

// isForeign reports whether an address or a name is someone else's, and not everyone's.
func (v *valueFilter) isForeign(j *judged, ioc finding.IOC) bool {
	value := strings.ToLower(ioc.Value)
	if isLocal(value) || v.isOwn(ioc.Value) || v.isStaffs(ioc.Value) || intel.IsPublicService(value) {
		return false
	}
	isNeighbour := isInternal(value) || ioc.Type == finding.Domain && !finding.IsPublicName(value)
	if j.Stage == finding.Lateral && isNeighbour && !j.judgesLogin() {
		return false // it is the next victim
	}
	return ioc.Type == finding.Address || strings.Contains(value, ".")
}

// isLocal is true of what means the same on every host.
func isLocal(host string) bool {
	if address, err := netip.ParseAddr(host); err == nil {
		return !address.Unmap().IsGlobalUnicast()
	}
	return strings.EqualFold(host, "localhost") || strings.EqualFold(host, "localhost.localdomain")
}

const emptySHA256 = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"

// isForeignHash is false for a stock program, a copy of one, and a program that the host had before.
func isForeignHash(j *judged, hash string, roles map[string]fileRole) bool {
	for name, role := range roles {
		if file := j.host.Lstat(name); hasHash(file, hash) {
			isReplaced := role == altered && j.host.Origin(file) != facts.Stock
			return (role == planted || isReplaced) && !isCopyOfStock(j.host, file)
		}
	}
	listed := []facts.Hash{{Digest: hash}}
	itself := cmp.Or(iocsOfType(j, finding.Path)...)
	return hash != emptySHA256 && j.host.SystemProgramWith(listed, itself) == nil
}

func hasHash(file *evidence.File, hash string) bool {
	if file == nil || !file.Readable() || file.Size > 16*config.MaxSize { // rules hash none that is larger
		return false
	}
	digest, _ := file.SHA256()
	return digest == hash
}

func isCopyOfStock(h *facts.Host, file *evidence.File) bool {
	original := h.CopyOf(file)
	return original != nil && (h.Origin(original) == facts.Stock || !h.Packages.Complete())
}

var stockAccounts = strings.Fields(`root bin daemon adm sys sync games man lp mail news uucp proxy backup list irc nobody operator ftp sshd
	postgres mysql redis git ubuntu debian centos rocky fedora ec2-user azureuser vagrant pi admin`)

// isTellingAccount is true of an account that the intruder made or logged in as, unless many hosts have one of that name.
func isTellingAccount(j *judged, name string) bool {
	if slices.Contains(stockAccounts, name) {
		return false
	}
	if j.hasTechnique("T1136") {
		return slices.Contains(j.Accounts, name)
	}
	return j.inChain() && j.Stage == finding.Access && !j.host.IsService(name)
}

// isTellingCommand is true of one that an honest person would hardly type the same way.
func (v *valueFilter) isTellingCommand(j *judged, command string) bool {
	meaning := shell.Read(command)
	isHostile := func(b *shell.Behaviour) bool { return b.Weight == shell.Grave || b.Technique == "T1027.010" }
	isFarAway := func(remote string) bool {
		if intel.IsPublicService(remote) {
			return intel.IsContentHost(remote) && strings.Contains(command, remote+"/") // the whole URL may be one person's
		}
		return !isLocal(remote) && !v.isOwn(remote) && !v.isStaffs(remote) && j.Stage != finding.Lateral
	}
	return slices.ContainsFunc(meaning.Behaviours, isHostile) || slices.ContainsFunc(meaning.Remotes, isFarAway)
}

// innermost drops a command that only wraps another, as "sudo" or "sh -c" does.
func innermost(commands []finding.IOC) []finding.IOC {
	unquote := strings.NewReplacer(`'`, "", `"`, "", `\`, "").Replace
	return filter(commands, func(outer finding.IOC) bool {
		return !slices.ContainsFunc(commands, func(inner finding.IOC) bool {
			return unquote(inner.Value) != unquote(outer.Value) && strings.Contains(unquote(outer.Value), unquote(inner.Value))
		})
	})
}
