package facts

import (
	"slices"
	"strings"
	"time"
)

// indexSessions lets a process find its login by the kernel's number for it, or by the server that let it in.
func (s *System) indexSessions() {
	s.bySession, s.byPID = map[int64][]*Login{}, map[int][]*Login{}
	for _, login := range s.Logins {
		if login.session > 0 {
			s.bySession[login.session] = append(s.bySession[login.session], login)
		}
		if login.pid > 0 {
			s.byPID[login.pid] = append(s.byPID[login.pid], login)
		}
	}
}

func (s *System) loginBySession(p *Process) *Login {
	login := s.latestBefore(s.bySession[p.Session], p.At)
	if login == nil || p.LoggedIn != "" && p.LoggedIn != login.User && !isNumber(p.LoggedIn) {
		return nil
	}
	return login
}

func (s *System) loginByPID(server, p *Process) *Login {
	login := s.latestBefore(s.byPID[server.PID], p.At)
	if login == nil || p.At.After(login.End.Add(sameLogin)) && !login.EndAssumed && !p.Running {
		return nil
	}
	return login
}

// latestBefore picks among logins that share a number. Numbers start again at each boot.
func (s *System) latestBefore(logins []*Login, at time.Time) *Login {
	if at.IsZero() {
		return nil
	}
	after, _ := slices.BinarySearchFunc(logins, at.Add(slowLogin), func(login *Login, at time.Time) int { return login.Start.Compare(at) })
	if after == 0 {
		return nil
	}
	login := logins[after-1]
	restart, _ := slices.BinarySearchFunc(s.restarts, login.Start, time.Time.Compare)
	if restart < len(s.restarts) && s.restarts[restart].Before(at) {
		return nil
	}
	return login
}

// isNumber is true of an account that the evidence has no name for.
func isNumber(name string) bool { return strings.Trim(name, "0123456789") == "" }
