package facts

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/detect/injection"
)

// Script is one page.
type Script struct {
	Path string
	TimeRange
	Posts, Referred int
	// Clients has the first few.
	Clients []string
	// Visits has the first few too.
	Visits []*Visit
	// After is the last thing that its first client sent before asking for it, or nil.
	After *Write
	// Unseen is how long the logs had run before its first request.
	Unseen time.Duration
	// Sizes has the first few different sizes of its answers.
	Sizes []int64

	// askers are Clients, and regulars those that used it in an ordinary way.
	askers, regulars clientSet
	// amongUploads is worked out once it has enough regulars to matter.
	amongUploads bool
	// commonSize is set if other pages had just given answers of the size of its first.
	commonSize bool
}

// Visit is one client's requests for one page, with no long pause between them.
type Visit struct {
	Client string
	// Via is that of its first command, or else of its first request.
	Via Forwarding
	TimeRange
	// Unlinked is set if the first followed no link.
	Unlinked bool
	// Commands is set if one followed no link, and had a body or read like an attack.
	Commands bool
	// Shell is set if one held a command for a web shell.
	Shell bool
}

const (
	// FewClients is the most that Script.Clients lists.
	FewClients = 5
	// VisitPause is the silence that ends a visit.
	VisitPause = 30 * time.Minute
)

// Popular reports whether more than a few clients used it in an ordinary way. A script among uploads never is.
func (s *Script) Popular() bool { return s != nil && len(s.regulars) >= FewClients && !s.amongUploads }

// ManyAsked reports whether more than a few clients asked for it, in whatever way.
func (s *Script) ManyAsked() bool { return s != nil && len(s.Clients) == FewClients }

// isSuspect is true of a page that was given commands, or whose first client may have put it there.
func (s *Script) isSuspect() bool {
	if s.Popular() || len(s.Visits) == 0 {
		return false
	}
	return s.After != nil && s.Visits[0].Unlinked || slices.ContainsFunc(s.Visits, func(v *Visit) bool { return v.Shell })
}

// weight decides which pages a full tally keeps.
func (s *Script) weight() int64 {
	weight := int64(s.Count + s.Posts*10)
	if s.isSuspect() {
		weight += 1 << 20
	}
	return weight
}

// AnsweredAsOthers reports whether its few requests got the answer that the site gives for any name.
func (s *Script) AnsweredAsOthers() bool {
	return s != nil && s.commonSize && len(s.Sizes) == 1 && s.Count < 3
}

// answerSizes remembers of recent sizes whether more than one page gave them. It tells pages apart by
// the length of their names, which costs nothing.
type answerSizes [1024]struct {
	size      int64
	length    int32
	manyPages bool
}

func (a *answerSizes) add(size int64, page string) {
	slot := &a[uint64(size)%uint64(len(a))]
	slot.manyPages = slot.size == size && (slot.manyPages || slot.length != int32(len(page)))
	slot.size, slot.length = size, int32(len(page))
}

// isCommon leaves out empty answers, which any page may give.
func (a *answerSizes) isCommon(size int64) bool {
	slot := a[uint64(size)%uint64(len(a))]
	return size > 0 && slot.size == size && slot.manyPages
}

// IsScript reports whether a web server would run a file of that name. That is not taint.LanguageOf's question:
// a server runs ASP, which is not followed, and does not run an included file or a Python module by its name.
func IsScript(name string) bool {
	switch strings.ToLower(path.Ext(name)) {
	case ".php", ".phtml", ".pht", ".phar", ".php3", ".php4", ".php5", ".php7", ".php8", ".jsp", ".jspx", ".asp", ".aspx", ".cgi":
		return true
	}
	return strings.Contains(name[strings.LastIndexByte(name, '/')+1:], ".php.")
}

// scriptIn gives the page that a path runs. What follows the page's name is only passed to it.
func scriptIn(target string) (page string, found bool) {
	if strings.IndexByte(target, '.') < 0 {
		return target, strings.HasPrefix(target, "/cgi-bin/")
	}
	if end := strings.Index(target, ".php/"); end >= 0 {
		return target[:end+len(".php")], true
	}
	return target, IsScript(target) || strings.HasPrefix(target, "/cgi-bin/")
}

var uploadFolder = regexp.MustCompile(`(?i)/(uploads|uploaded|userfiles|attachments|avatars|sites/[^/]+/files)/`)

// AmongUploads reports whether a path is in a folder that is named for what visitors send.
func AmongUploads(name string) bool { return uploadFolder.MatchString(name) && !IsBulk(name) }

// countScript may find that a word in the request is a command after all.
func (w *Web) countScript(page string, r *artifact.Record, attack *injection.Attack) *Script {
	script := w.Scripts.Get(page)
	if script == nil {
		page = strings.Clone(page)
		unseen := time.Duration(r.Time.Unix()-w.began) * time.Second
		script = w.Scripts.put(page, &Script{Path: page, After: w.lastWrites.before(r.Source, r.Time), Unseen: unseen})
		script.commonSize = w.answers.isCommon(r.Received)
	}
	script.add(r)
	if r.Method == "POST" {
		script.Posts++
	}
	if followedLink(r) {
		script.Referred++
	}
	if !script.ManyAsked() && script.askers.add(r) {
		script.Clients = append(script.Clients, strings.Clone(r.Source))
	}
	script.countRegular(r, attack.Family)
	if script.Popular() {
		return script
	}
	if attack.Doubtful && !followedLink(r) && AmongUploads(page) {
		attack.Family, attack.Doubtful = injection.ShellCommand, false
	}
	if len(script.Sizes) < FewClients && !slices.Contains(script.Sizes, r.Received) {
		script.Sizes = append(script.Sizes, r.Received)
	}
	script.visit(r, attack.Family)
	return script
}

// countRegular keeps a few more than it needs, since one that goes on to send commands is struck off.
func (s *Script) countRegular(r *artifact.Record, family injection.Family) {
	const mostRegulars = FewClients + 3
	switch {
	case family == injection.ShellCommand:
		s.regulars.remove(r)
	case family != "" || len(s.regulars) == mostRegulars:
	case s.After != nil && hasBody(r.Method) && !followedLink(r): // this is how an uploaded shell is used
	case s.regulars.add(r) && len(s.regulars) == FewClients:
		s.amongUploads = AmongUploads(s.Path)
	}
}

// clientSet counts one client once, through however many of a CDN's servers it came. A forged header can
// then make a page look less used than it is, but never more.
type clientSet []clientAddresses

type clientAddresses struct{ source, claimed string }

func (c *clientSet) add(r *artifact.Record) (isNew bool) {
	if slices.ContainsFunc(*c, func(known clientAddresses) bool { return known.source == r.Source }) {
		return false
	}
	claimed := forwardingOf(r).Claimed
	if claimed != "" && slices.ContainsFunc(*c, func(known clientAddresses) bool { return known.claimed == claimed }) {
		return false
	}
	*c = append(*c, clientAddresses{strings.Clone(r.Source), claimed})
	return true
}

// remove goes by the source alone only where no header tells a proxy's clients apart.
func (c *clientSet) remove(r *artifact.Record) {
	claimed := forwardingOf(r).Claimed
	*c = slices.DeleteFunc(*c, func(known clientAddresses) bool {
		return known.claimed == claimed && (claimed != "" || known.source == r.Source)
	})
}

func (s *Script) visit(r *artifact.Record, family injection.Family) {
	const mostVisits = 16
	i := slices.IndexFunc(s.Visits, func(v *Visit) bool { return v.Client == r.Source && r.Time.Sub(v.Last.At).Abs() < VisitPause })
	if i < 0 {
		i = len(s.Visits)
		if i == mostVisits {
			return
		}
		s.Visits = append(s.Visits, &Visit{Client: strings.Clone(r.Source), Via: forwardingOf(r), Unlinked: !followedLink(r)})
	}
	v := s.Visits[i]
	v.add(r)
	v.Shell = v.Shell || family == injection.ShellCommand
	if isCommand := !followedLink(r) && (hasBody(r.Method) || family != ""); isCommand && !v.Commands {
		v.Commands, v.Via = true, forwardingOf(r)
	}
}
