package policy

import (
	"path"
	"regexp"
	"slices"
	"time"
)

const (
	shareFolder = "/site/share"
	shareLog    = shareFolder + "/writes.log"
)

// shareWrite is a file that was put on the shared mount.
type shareWrite struct {
	at                    time.Time
	file, account, client string
}

var shareLine = regexp.MustCompile(`(?m)^(\S+Z) write (\S+) by=(\S+) client=(\S+)`)

func (s *site) readShare() {
	for _, line := range shareLine.FindAllStringSubmatch(s.run("cat "+shareLog), -1) {
		s.shareWrites = append(s.shareWrites, shareWrite{utc(line[1]), line[2], line[3], line[4]})
	}
}

// blameShare follows what a login put on the share to the hosts on which the staff then installed it.
func (s *site) blameShare(r *clues, v *visit) {
	for i, write := range s.shareWrites {
		if write.account != v.account || write.client != v.host.address || !v.covers(write.at) {
			continue
		}
		next, isReplaced := first(s.shareWrites[i+1:], func(later shareWrite) bool { return later.file == write.file })
		if file := shareFolder + "/" + write.file; !isReplaced {
			r.add(aPath, shareLog, file, "the intruder put it there")
			r.remedy(remove, "site", file)
		}
		isTheTools := func(file string) bool { return path.Base(file) == path.Base(write.file) }
		for _, install := range s.visits {
			gotThatBuild := install.start.After(write.at) && (!isReplaced || install.start.Before(next.at))
			if gotThatBuild && slices.ContainsFunc(install.files, isTheTools) {
				s.blameFiles(r, &visit{host: install.host, files: those(install.files, isTheTools)})
			}
		}
	}
}
