package facts

import (
	"hash/crc32"
	"math/bits"
	"slices"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/detect/injection"
)

// Client is one address.
type Client struct {
	Address string
	// Via is that of its first attack.
	Via     Forwarding
	Attacks TimeRange
	Kinds   []string
	// Missing counts the answers 404, and Refusals those and 403.
	Missing, Refusals int

	scan *Scan
}

// manyMissing is more pages that are not there than a browser asks for.
const manyMissing = 5

// Probed reports whether it behaved like a scanner.
func (c *Client) Probed() bool { return c != nil && (c.Attacks.Count > 0 || c.Missing >= manyMissing) }

// Scan is a client's requests for pages that were refused, from the first burst of them on.
type Scan struct {
	TimeRange
	Via Forwarding

	// pages has a bit for the hash of each.
	pages [4]uint64
}

// A scan asks for this many different pages within scanBurst. Crawlers meet dead links more slowly.
const (
	scanPages = 40
	scanBurst = 10 * time.Minute
)

// Scan returns the client's search for pages by name, or nil.
func (c *Client) Scan() *Scan {
	if c.scan == nil || !c.scan.isBurst() {
		return nil
	}
	return c.scan
}

func (s *Scan) isBurst() bool {
	count := 0
	for _, word := range s.pages {
		count += bits.OnesCount64(word)
	}
	return count >= scanPages
}

func isRefusal(status int) bool { return status == 404 || status == 403 }

func (w *Web) countClient(page string, family injection.Family, r *artifact.Record) {
	client := w.Clients.Get(r.Source)
	if client == nil {
		address := strings.Clone(r.Source)
		client = w.Clients.put(address, &Client{Address: address})
	}
	if isRefusal(r.Status) {
		client.countRefusal(page, r)
	}
	if family == "" {
		return
	}
	if client.Attacks.Count == 0 {
		client.Via = forwardingOf(r)
	}
	client.Attacks.add(r)
	if !slices.Contains(client.Kinds, string(family)) {
		client.Kinds = append(client.Kinds, string(family))
	}
}

func (c *Client) countRefusal(page string, r *artifact.Record) {
	if r.Status == 404 {
		c.Missing++
	}
	// Most clients miss a page or two, and get no Scan.
	c.Refusals++
	if c.Refusals < manyMissing || followedLink(r) && isAsset(page) {
		return
	}
	if c.scan == nil || !c.scan.isBurst() && r.Time.Sub(c.scan.First.At).Abs() > scanBurst {
		c.scan = &Scan{Via: forwardingOf(r)}
	}
	c.scan.add(r)
	hash := uint8(crc32.ChecksumIEEE([]byte(page)))
	c.scan.pages[hash/64] |= 1 << (hash % 64)
}

// isAsset knows what a browser asks for by the dozen when a page's links are broken.
func isAsset(page string) bool {
	switch page[strings.LastIndexByte(page, '.')+1:] {
	case "png", "jpg", "jpeg", "gif", "webp", "svg", "css", "js", "woff", "woff2":
		return true
	}
	return false
}

// Write is a request that may have put a file on the host.
type Write struct {
	Moment
	Method, Target string
	Family         injection.Family
	// LoggedIn is set if the server knew the client by a password.
	LoggedIn bool
}

// lastWrites has the last Write of each recent client. When the newer half is full, the older is forgotten.
type lastWrites struct{ newer, older map[string]*Write }

func (l *lastWrites) put(r *artifact.Record, family injection.Family) {
	write := l.newer[r.Source]
	if write == nil {
		if l.newer == nil || len(l.newer) == maxTally/4 {
			l.older, l.newer = l.newer, map[string]*Write{}
		}
		write = &Write{}
		l.newer[strings.Clone(r.Source)] = write
	}
	if target := r.URL[:min(len(r.URL), maxPayload/4)]; write.Target != target || write.Method != r.Method {
		write.Method, write.Target = strings.Clone(r.Method), strings.Clone(target)
	}
	write.Moment, write.Family, write.LoggedIn = MomentOf(r), family, r.User != ""
}

// before gives a copy of a client's last Write, if it came shortly before a time.
func (l *lastWrites) before(client string, at time.Time) *Write {
	const uploadToUse = 30 * time.Minute
	for _, half := range []map[string]*Write{l.newer, l.older} {
		if write := half[client]; write != nil {
			if wait := at.Sub(write.At); wait < -time.Second || wait > uploadToUse {
				return nil
			}
			kept := *write
			return &kept
		}
	}
	return nil
}
