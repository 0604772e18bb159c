package facts

import (
	"maps"
	"net/netip"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/artifact/live"
	"github.com/postmortem/postmortem/internal/triage/memory"
)

// addRows turns an image's rows into the records that a live listing would give, so that the same rules read both.
func (h *Host) addRows(image *Image) {
	add := h.watched(artifact.Live, h.Live.collect)
	for _, plugin := range plugins {
		read := rowReaders[plugin]
		if read == nil {
			continue
		}
		for _, row := range image.Rows[plugin] {
			if r := image.recordOf(plugin, row); read(r, row) {
				add(r)
			}
		}
	}
}

func (i *Image) recordOf(plugin memory.Plugin, row memory.Row) *artifact.Record {
	text := row.String()
	return &artifact.Record{
		File: i.File, Parser: VolatilityPrefix + string(plugin), Rendered: text, Message: text, Count: 1,
		PID: int(row.Number("PID")), Process: &artifact.Process{ParentPID: int(row.Number("PPID"))},
	}
}

// A row's reader reports whether the row tells anything.
var rowReaders = map[memory.Plugin]func(*artifact.Record, memory.Row) bool{
	memory.Processes: func(r *artifact.Record, row memory.Row) bool {
		r.Action, r.Time, r.Program = artifact.Running, row.Time("CREATION TIME"), row.Text("COMM")
		r.As, r.Process.Account = row.Text("EUID"), row.Text("UID")
		return true
	},
	memory.CommandLines: func(r *artifact.Record, row memory.Row) bool {
		r.Action, r.Command, r.Program = artifact.Running, strings.TrimSpace(row.Text("ARGS")), row.Text("COMM")
		return true
	},
	memory.Programs: func(r *artifact.Record, row memory.Row) bool {
		r.Action = artifact.ProcessDetail
		live.SetProgram(r, row.Text("Exe_Path"))
		return strings.HasPrefix(r.Name, "/")
	},
	memory.Sockets: readSocketRow,
	memory.Injected: func(r *artifact.Record, row memory.Row) bool {
		r.Action, r.Program = artifact.ProcessDetail, row.Text("Process")
		return true
	},
}

func readSocketRow(r *artifact.Record, row memory.Row) bool {
	r.Action, r.Program = artifact.SocketOpen, row.Text("Process Name")
	r.Extra = []artifact.Field{{Name: artifact.DescriptorField, Value: row.Number("FD")}}
	switch family := row.Text("Family"); {
	case family == "AF_PACKET":
		r.Method = "packet"
		return true
	case !strings.HasPrefix(family, "AF_INET"):
		return false
	case row.Text("Type") == "RAW":
		r.Method = "raw"
		return true
	case row.Text("Type") == "DGRAM":
		r.Method = "udp"
	default:
		r.Method = "tcp"
	}
	r.Source, r.SourcePort = unmapped(row.Text("Source Addr")), int(row.Number("Source Port"))
	if r.DestinationPort = int(row.Number("Destination Port")); r.DestinationPort != 0 {
		r.Destination = unmapped(row.Text("Destination Addr"))
	}
	state := live.SocketState(r.Method, row.Text("State"), r.DestinationPort != 0)
	r.Extra = append(r.Extra, artifact.Field{Name: artifact.StateField, Value: state})
	return r.SourcePort != 0 || r.DestinationPort != 0
}

func unmapped(address string) string {
	if parsed, err := netip.ParseAddr(address); err == nil {
		return parsed.Unmap().String()
	}
	return address
}

// clockSlack allows for a start that is late because the clock was stepped after it.
const clockSlack = 10 * time.Minute

// addHistories takes in the commands that each bash remembers.
func (h *Host) addHistories(image *Image) {
	onDisk := map[[2]string]bool{}
	for _, command := range h.System.Commands {
		if command.Action == artifact.Typed {
			onDisk[[2]string{command.User, command.Text}] = true
		}
	}
	loads := loadTimes(image.Rows[memory.Shells])
	add := h.watched(artifact.System, h.System.command)
	for _, row := range image.Rows[memory.Shells] {
		r := image.recordOf(memory.Shells, row)
		r.Action, r.Command, r.Time, r.Process = artifact.Typed, row.Text("Command"), row.Time("CommandTime"), nil
		bash := &Process{}
		if holders := h.Live.byPID[r.PID]; len(holders) > 0 {
			bash = holders[len(holders)-1].Process
		}
		r.User = bash.Account
		if r.Time.Equal(loads[r.PID]) || r.Time.Sub(bash.At).Abs() <= 2*time.Second {
			r.Time = time.Time{}
		}
		isFromFile := r.Time.IsZero() || r.Time.Before(bash.At.Add(-clockSlack))
		if r.Command == "" || isFromFile && onDisk[[2]string{r.User, r.Command}] {
			continue
		}
		count := len(h.System.Commands)
		add(r)
		if len(h.System.Commands) > count && bash.Running && !isFromFile {
			h.System.Commands[count].Process = bash
		}
	}
}

// loadTimes finds when each shell read its history file, if that had no times. Bash gives every such line the
// time of the reading, so they are its earliest and all alike.
func loadTimes(rows []memory.Row) map[int]time.Time {
	const tooManyToType = 3
	earliest, alike := map[int]time.Time{}, map[int]int{}
	for _, row := range rows {
		pid, at := int(row.Number("PID")), row.Time("CommandTime")
		if alike[pid] == 0 || at.Before(earliest[pid]) {
			earliest[pid], alike[pid] = at, 0
		}
		if at.Equal(earliest[pid]) {
			alike[pid]++
		}
	}
	maps.DeleteFunc(earliest, func(pid int, _ time.Time) bool { return alike[pid] < tooManyToType })
	return earliest
}
