package evidence

import (
	"bufio"
	"cmp"
	"encoding/json"
	"strings"
	"time"
)

// maxRecordSize is far above a row that describes a file.
const maxRecordSize = 1 << 20

// fileRow is a result of Generic.Collectors.File or of FileFinder, which name their columns differently.
type fileRow struct {
	SourceFile, OSPath, FullPath             string
	Modified, LastAccessed, Changed, Created time.Time
	MTime, ATime, CTime, BTime               time.Time
}

// applyResults takes file times from Velociraptor's results, and reports whether there were any.
func (h *Host) applyResults() bool {
	listed := map[*File]Stat{}
	var sources []string
	for _, file := range h.files {
		if file.Output && strings.Contains(file.Path, "results/") && strings.HasSuffix(file.Path, ".json") && h.readRows(file, listed) {
			sources = append(sources, file.Path)
		}
	}
	if len(listed) == 0 {
		return false
	}
	h.adopt(listed)
	h.TimesFrom = "File times come from Velociraptor's results in " + some(sources) + "."
	return true
}

// readRows reports whether a table dates any of the host's files. One that does not start with a file is of something else.
func (h *Host) readRows(table *File, listed map[*File]Stat) (dated bool) {
	content, err := table.Content()
	if err != nil {
		return false
	}
	defer content.Close()
	lines := bufio.NewScanner(content)
	lines.Buffer(nil, maxRecordSize)
	for first := true; lines.Scan(); first = false {
		var row fileRow
		err := json.Unmarshal(lines.Bytes(), &row)
		name := cmp.Or(row.SourceFile, row.OSPath, row.FullPath)
		if first && name == "" {
			break
		}
		file := h.exact(name)
		if err != nil || file == nil || file.Loose() {
			continue
		}
		if stat := row.dating(file.Stat); !stat.Modified.IsZero() && listed[file].Changed.IsZero() {
			listed[file] = stat
			dated = true
		}
	}
	return dated
}

func (r fileRow) dating(stat Stat) Stat {
	stat.Modified = known(cmp.Or(r.Modified, r.MTime))
	stat.Accessed = known(cmp.Or(r.LastAccessed, r.ATime))
	stat.Changed = known(cmp.Or(r.Changed, r.CTime))
	stat.Born = known(r.BTime)
	if !r.Changed.IsZero() { // before there was such a column, Created could hold the ctime
		stat.Born = known(r.Created)
	}
	return stat
}
