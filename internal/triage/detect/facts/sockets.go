package facts

import (
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/artifact"
)

// Socket is one that was open when the host was listed.
type Socket struct {
	socketKey
	// Inbound is set for a connection that the peer began.
	Inbound bool
	// Listener holds the port that an inbound connection came to, if that is known.
	Listener *RunningProcess

	mark Mark
}

type socketKey struct {
	// Protocol is "tcp", "udp", "raw" or "packet". The last two have nothing else.
	Protocol, State     string
	Local, Peer         string
	LocalPort, PeerPort int
}

// Descriptor is a process's hold on a socket.
type Descriptor struct {
	Mark
	*Socket
	// Number is UnknownDescriptor if the listing does not give it.
	Number int
	// Link is the line that ties it to the process, where the socket's own line does not.
	Link Mark
}

// UnknownDescriptor is the Number of every socket in netstat's list.
const UnknownDescriptor = -1

type inodeLink struct {
	Mark
	descriptor int
	inode      int64
}

// IsListening reports whether it waits for peers.
func (s *Socket) IsListening() bool { return s.State == artifact.Listening }

// IsLocal reports whether only the host itself can be at its other end.
func (s *Socket) IsLocal() bool { return isLoopback(s.Local) }

// IsOutbound reports whether it is a connection that the host began, or is trying to.
func (s *Socket) IsOutbound() bool { return s.Peer != "" && !s.Inbound }

// String completes "It ...".
func (s *Socket) String() string {
	local, peer := net.JoinHostPort(s.Local, strconv.Itoa(s.LocalPort)), net.JoinHostPort(s.Peer, strconv.Itoa(s.PeerPort))
	switch {
	case s.IsListening():
		return fmt.Sprintf("listens on %s (%s)", local, strings.ToUpper(s.Protocol))
	case s.Peer == "":
		return "has a " + s.Protocol + " socket"
	case s.Inbound:
		return fmt.Sprintf("has a connection from %s to port %d", s.Peer, s.LocalPort)
	case s.State == "syn_sent":
		return "is trying to reach " + peer
	}
	return "has a connection to " + peer
}

func descriptorOf(r *artifact.Record) int {
	if number, known := r.Field(artifact.DescriptorField).(int64); known {
		return int(number)
	}
	return UnknownDescriptor
}

func (l *Live) addSocket(r *artifact.Record, mark Mark) {
	state, _ := r.Field(artifact.StateField).(string)
	key := socketKey{r.Method, state, r.Source, r.Destination, r.SourcePort, r.DestinationPort}
	if key.Local == "::" { // the tools differ on how to write any address
		key.Local = "0.0.0.0"
	}
	socket := l.sockets[key]
	if socket == nil {
		isClosed := r.PID == 0 && state == "time_wait"
		if isClosed || !l.hasRoom(len(l.sockets), maxListed) {
			return
		}
		socket = &Socket{socketKey: key, mark: mark}
		l.sockets[key] = socket
	}
	if inode, _ := r.Field(artifact.InodeField).(int64); inode != 0 && l.hasRoom(len(l.byInode), maxListed) {
		l.byInode[inode] = socket
	}
	if p := l.processOf(r, mark); p != nil {
		fill(&p.ShortName, r.Program)
		fillName(&p.As, r.As)
		p.Sockets = append(p.Sockets, Descriptor{Mark: mark, Socket: socket, Number: descriptorOf(r)})
	}
}

type port struct {
	protocol string
	number   int
}

// settleSockets gives each process each of its descriptors once, and each connection its direction.
func (l *Live) settleSockets() {
	listeners := map[port]*RunningProcess{}
	for _, socket := range l.sockets {
		if socket.IsListening() {
			listeners[port{socket.Protocol, socket.LocalPort}] = nil
		}
	}
	for _, holders := range l.byPID {
		for _, p := range slices.Backward(holders) {
			l.settleDescriptors(p)
			for _, held := range p.Sockets {
				at := port{held.Protocol, held.LocalPort}
				if held.IsListening() && (listeners[at] == nil || p.PID <= listeners[at].PID) {
					listeners[at] = p
				}
			}
		}
	}
	for _, socket := range l.sockets {
		if listener, isServed := listeners[port{socket.Protocol, socket.LocalPort}]; socket.Peer != "" {
			socket.Inbound, socket.Listener = isServed || socket.looksInbound(), listener
		}
	}
}

// looksInbound is for a port that nothing is seen to listen on. Linux gives clients the ports from 32768.
func (s *Socket) looksInbound() bool {
	const firstClientPort = 32768
	return s.LocalPort < firstClientPort && s.LocalPort < s.PeerPort && (s.PeerPort >= firstClientPort || s.LocalPort <= 443)
}

func (l *Live) settleDescriptors(p *RunningProcess) {
	for _, link := range p.inodes {
		if socket := l.byInode[link.inode]; socket != nil {
			p.Sockets = append(p.Sockets, Descriptor{Mark: socket.mark, Socket: socket, Number: link.descriptor, Link: link.Mark})
		}
	}
	numbered := map[*Socket]bool{}
	for _, held := range p.Sockets {
		numbered[held.Socket] = numbered[held.Socket] || held.Number != UnknownDescriptor
	}
	seen := map[Descriptor]bool{}
	p.Sockets = slices.DeleteFunc(p.Sockets, func(held Descriptor) bool {
		held.Mark, held.Link = Mark{}, Mark{}
		isRepeat := seen[held] || held.Number == UnknownDescriptor && numbered[held.Socket]
		seen[held] = true
		return isRepeat
	})
}

// addListedConnections gives each connection to the first process that holds it, since its children inherit it.
// It is dated at that process's start, which is about the earliest that it can be.
func (s *System) addListedConnections(processes []*RunningProcess) {
	const dns = 53
	type destination struct {
		process *RunningProcess
		address string
		port    int
	}
	taken, known := map[*Socket]bool{}, map[destination]*Connection{}
	for _, p := range processes {
		for _, held := range p.Sockets {
			if taken[held.Socket] || !held.IsOutbound() || held.IsLocal() || held.PeerPort == dns {
				continue
			}
			taken[held.Socket] = true
			key := destination{p, held.Peer, held.PeerPort}
			switch {
			case known[key] != nil:
				known[key].Count++
			case len(s.Connections) >= maxEvents:
				s.eventsDropped++
				s.lost |= artifact.Connections
			default:
				known[key] = &Connection{Act: Act{Moment{held.Mark, p.At}, p.Process}, Destination: held.Peer, Port: held.PeerPort, Count: 1}
				s.Connections = append(s.Connections, known[key])
			}
		}
	}
}
