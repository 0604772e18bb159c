package detect

import (
	"cmp"
	"slices"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

// The parsers that the coverage table gives for an archive or image, and for a part of an image.
const containerParser, volumeParser = "container", "volume"

// NoteHashes adds the hashes of the archives and images that the analyst gave. Call it once they have been hashed.
func (o *Outcome) NoteHashes(set *evidence.Set) {
	hashes := map[string]string{}
	for _, container := range set.Containers {
		if container.Host == nil && container.IsHashed() {
			hashes[finding.Text(container.Path)], _ = container.SHA256()
		}
	}
	for i, row := range o.Coverage {
		if row.Parser == containerParser {
			o.Coverage[i].SHA256 = hashes[row.Path]
		}
	}
}

// coverContainers accounts for the archives, images and volumes. What is missing from one may be anything.
func (o *Outcome) coverContainers(set *evidence.Set, words wording) {
	add := func(row finding.Coverage, problem error, readInPart bool, holder *evidence.File) {
		if problem != nil {
			row.Status, row.Detail, row.Gaps = finding.Unreadable, words.text(problem.Error()), artifact.AllKinds.Names()
			if readInPart {
				row.Status = finding.PartlyRead
			}
			for _, examined := range o.hostsFrom(holder) {
				examined.Gaps = artifact.AllKinds
			}
		}
		row.Path = finding.Text(row.Path)
		o.Coverage = append(o.Coverage, row)
	}
	for _, container := range set.Containers {
		row := finding.Coverage{Path: container.Path, Parser: containerParser, Status: finding.Parsed}
		if container.Host != nil && len(set.Hosts) > 1 {
			row.Host = finding.Text(container.Host.Name)
		}
		add(row, container.Problem, container.Problem != nil && o.gaveFiles(container), container)
	}
	for _, v := range set.Volumes {
		row := finding.Coverage{Path: v.Path, Parser: volumeParser, Status: finding.Parsed, Detail: words.text(describeVolume(v))}
		add(row, v.Problem, v.Entries > 0, v.Image)
	}
}

func describeVolume(v *evidence.Volume) string {
	switch {
	case v.MountedAt != "":
		return v.Type + ", read as " + v.MountedAt
	case v.Entries > 0:
		return v.Type + ", which no fstab mounts, read by itself"
	}
	return cmp.Or(v.Type, "unknown") + ", which holds none of the host's files"
}

// hostsFrom returns the hosts that came out of a container. If none did, it could be a part of any.
func (o *Outcome) hostsFrom(container *evidence.File) []ExaminedHost {
	if hosts := filter(o.Examined, comesFrom(container)); len(hosts) > 0 {
		return hosts
	}
	return o.Examined
}

func (o *Outcome) gaveFiles(container *evidence.File) bool {
	if container.Host != nil {
		return len(container.Host.Under(container.Path)) > 0
	}
	return slices.ContainsFunc(o.Examined, comesFrom(container))
}

// comesFrom takes an archive on a host for that host's alone.
func comesFrom(container *evidence.File) func(ExaminedHost) bool {
	return func(examined ExaminedHost) bool {
		if container.Host != nil {
			return examined.Host.Host == container.Host
		}
		return evidence.Within(container.Path, examined.Root) || len(examined.Under(container.Path)) > 0
	}
}
