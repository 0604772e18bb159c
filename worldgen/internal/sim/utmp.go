package sim

import (
	"cmp"
	"encoding/binary"
	"net/netip"
	"slices"
	"strings"
)

// Files of login records.
const (
	WtmpPath    = "/var/log/wtmp"
	btmpPath    = "/var/log/btmp"
	lastlogPath = "/var/log/lastlog"
)

// Values of ut_type, and the sizes of glibc's records on x86-64.
const (
	bootTime     = 2
	loginProcess = 6
	userProcess  = 7
	deadProcess  = 8

	utmpBytes    = 384
	lastlogBytes = 292
)

type loginRecord struct {
	kind, pid        int
	line, user, host string
	at               Time
	weight           Weight
}

// encodeUtmp sorts the records. One of kind 0 is all zeros.
func encodeUtmp(records []loginRecord) string {
	slices.SortFunc(records, func(a, b loginRecord) int {
		if a.at != b.at {
			return cmp.Compare(a.at, b.at)
		}
		return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(a.pid, b.pid), cmp.Compare(a.host, b.host), cmp.Compare(a.user, b.user))
	})
	var file strings.Builder
	file.Grow(len(records) * utmpBytes)
	for _, r := range records {
		var record [utmpBytes]byte
		if r.kind != 0 {
			binary.LittleEndian.PutUint16(record[0:], uint16(r.kind))
			binary.LittleEndian.PutUint32(record[4:], uint32(r.pid))
			copy(record[8:40], r.line)
			if r.kind == userProcess {
				copy(record[40:44], r.line[len(r.line)-4:])
			}
			copy(record[44:76], r.user)
			copy(record[76:332], r.host)
			binary.LittleEndian.PutUint32(record[340:], uint32(r.at/Second))
			binary.LittleEndian.PutUint32(record[344:], uint32(r.at%Second/Microsecond))
			if address, err := netip.ParseAddr(r.host); err == nil {
				octets := address.As4()
				copy(record[348:], octets[:])
			}
		}
		file.Write(record[:])
	}
	return file.String()
}

// RenderLoginRecords writes wtmp, btmp and lastlog.
func (m *Machine) RenderLoginRecords() {
	logins := slices.DeleteFunc(slices.Clone(m.sessions), func(s *Session) bool { return s.NoLogin })
	m.renderWtmp(m.withoutLost(logins))
	m.renderLastlog(logins)
	m.renderBtmp()
}

func (m *Machine) createRecordFile(name string, permissions uint32, written Time, content Content, records *Records) *File {
	f := m.Create(name, permissions, m.Root, m.Start, content)
	f.GID, f.MTime, f.CTime, f.Records = utmpGroup, written, written, records
	return f
}

func (m *Machine) renderWtmp(logins []*Session) {
	records := []loginRecord{{kind: bootTime, line: "~", user: "reboot", host: m.Distro.Kernel, at: m.Start}}
	if m.wtmpKeptFrom() != 0 {
		records[0] = loginRecord{kind: deadProcess, line: "pts/0", at: m.wtmpKeptFrom()}
	}
	view, shown := []byte("# user, terminal, source, login - logout; newest first\n"), new(Records)
	for _, s := range slices.Backward(logins) {
		login := loginRecord{kind: userProcess, pid: m.PID(s.Start), line: s.tty, user: s.Account.Name, host: s.From, at: s.Start}
		if shown.Times = append(shown.Times, s.Now); s.Zeroed {
			login.kind, view = 0, append(view, "(zeroed record) "+s.tty+" ?"...)
		} else {
			shown.Times, view = append(shown.Times, s.Start), s.Start.AppendUTC(append(view, s.Account.Name+" "+s.tty+" "+s.From+" "...))
		}
		view = append(s.Now.AppendUTC(append(view, " - "...)), '\n')
		records = append(records, login, loginRecord{kind: deadProcess, pid: login.pid, line: s.tty, at: s.Now})
	}
	if m.wtmpKeptFrom() == 0 {
		view = append(m.Start.AppendUTC(append(view, "reboot ~ "+m.Distro.Kernel+" "...)), '\n')
	}
	shown.Text = string(view)
	content := Content{shown.Text, encodeUtmp(records)}
	wtmp := m.createRecordFile(WtmpPath, 0o664, records[len(records)-1].at, content, shown)
	wtmp.Birth = max(wtmp.Birth, m.wtmpReplaced, m.wtmpKeptFrom())
	wtmp.ATime = wtmp.Birth
}

// ReplaceWtmp puts a copy of wtmp in its place.
func (m *Machine) ReplaceWtmp(at Time) { m.wtmpReplaced = at }

func (m *Machine) renderBtmp() {
	encoded := encodeUtmp(m.failures)
	view, shown := append(make([]byte, 0, 64*len(m.failures)), "# user, source, time of the failure; newest first\n"...), new(Records)
	var notable []byte
	for _, r := range slices.Backward(m.failures) {
		start := len(view)
		view = append(append(append(append(view, r.user[:min(len(r.user), 32)]...), ' '), r.host...), ' ')
		if view = append(r.at.AppendUTC(view), '\n'); r.weight == Notable {
			notable, shown.Times = append(notable, view[start:]...), append(shown.Times, r.at)
		}
	}
	shown.Text = string(notable)
	m.createRecordFile(btmpPath, 0o660, m.failures[len(m.failures)-1].at, Content{string(view), encoded}, shown)
}

// lastlog has a slot for every user id. Root never logs in, so it begins with a hole.
func (m *Machine) renderLastlog(logins []*Session) {
	latest := map[int]*Session{}
	lowest, highest := logins[0].Account.UID, 0
	for _, s := range logins {
		latest[s.Account.UID], lowest, highest = s, min(lowest, s.Account.UID), max(highest, s.Account.UID)
	}
	slots := make([]byte, (highest-lowest+1)*lastlogBytes)
	shown := &Records{Text: "# user, terminal, source, latest login\n"}
	for uid := lowest; uid <= highest; uid++ {
		if s := latest[uid]; s != nil {
			slot := slots[(uid-lowest)*lastlogBytes:]
			binary.LittleEndian.PutUint32(slot, uint32(s.Start/Second))
			copy(slot[4:], s.tty)
			copy(slot[36:], s.From)
			shown.Text += s.Account.Name + " " + s.tty + " " + s.From + " " + s.Start.String() + "\n"
			shown.Times = append(shown.Times, s.Start)
		}
	}
	m.createRecordFile(lastlogPath, 0o664, logins[len(logins)-1].Start, Content{shown.Text, string(slots)}, shown).Hole = lowest * lastlogBytes
}
