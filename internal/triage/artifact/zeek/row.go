package zeek

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/artifact/access/scan"
)

// role is a column that says what a row means.
type role uint8

const (
	none role = iota
	stamp
	logType
	origin
	originPort
	responder
	responderPort
	transport
	service
	state
	sent
	received
	query
	queryType
	answers
	transaction
	method
	site
	uri
	referrer
	agent
	status
	bodySent
	callID
	user
	command
	argument
	replyCode
	serverName
	established
	fileID
	fileName
	mimeType
	fileBytes
	senders
	receivers
	fromOrigin
	roleCount
)

var roles = map[string]role{
	"ts": stamp, "_path": logType, "id.orig_h": origin, "id.orig_p": originPort, "id.resp_h": responder, "id.resp_p": responderPort,
	"proto": transport, "service": service, "conn_state": state, "orig_bytes": sent, "resp_bytes": received,
	"query": query, "qtype_name": queryType, "answers": answers, "trans_id": transaction,
	"method": method, "host": site, "uri": uri, "referrer": referrer, "user_agent": agent, "status_code": status,
	"request_body_len": bodySent, "response_body_len": received, "call_id": callID,
	"user": user, "username": user, "command": command, "arg": argument, "reply_code": replyCode,
	"server_name": serverName, "established": established,
	"fuid": fileID, "filename": fileName, "mime_type": mimeType, "seen_bytes": fileBytes, "tx_hosts": senders, "rx_hosts": receivers, "is_orig": fromOrigin,
}

type row struct {
	artifact.Record
	values [roleCount]string
	// lastType spares an allocation for each row.
	lastType any
}

func (r *row) reset(line artifact.Line) {
	r.Record = artifact.Record{Offset: line.Offset, Length: line.Length(), Extra: r.Extra[:0]}
	clear(r.values[:])
}

func (r *row) setTime(value string) (ok bool) {
	if r.Time, ok = scan.Time(value, time.UTC); !ok {
		// Tools that pass a log through floating point may write an exponent.
		seconds, err := strconv.ParseFloat(value, 64)
		r.Time, ok = time.UnixMicro(int64(seconds*1e6)).UTC(), err == nil && seconds >= 0 && seconds < 1e10
	}
	r.Extra = append(r.Extra, artifact.Field{Name: "ts", Value: float64(r.Time.UnixMicro()) / 1e6})
	return ok
}

func (r *row) count(of role) int64 { return max(scan.Number(r.values[of]), 0) }

// shape tells the type of a log that does not state it.
func (r *row) shape() string {
	has := func(of role) bool { return r.values[of] != "" }
	switch {
	case has(state) || has(sent) && has(transport):
		return "conn"
	case has(transaction) && has(transport) || has(query) && (has(queryType) || has(answers)):
		return "dns"
	case has(callID):
		return "sip"
	case has(bodySent) || has(method) && has(uri):
		return "http"
	case has(established):
		return "ssl"
	case has(fileID) && has(fileBytes):
		return "files"
	case has(command) && has(replyCode):
		return "ftp"
	}
	return ""
}

// understand fills in the record. The type that its file is named for is the last resort.
func (r *row) understand(named, line string) {
	v := &r.values
	r.Source, r.SourcePort, r.Destination, r.DestinationPort = v[origin], int(r.count(originPort)), v[responder], int(r.count(responderPort))
	log := v[logType]
	if log == "" {
		log = cmp.Or(r.shape(), named)
	}
	if log != "" && r.Field("_path") == nil {
		if last, _ := r.lastType.(string); last != log {
			r.lastType = log
		}
		r.Extra = append(r.Extra, artifact.Field{Name: "_path", Value: r.lastType})
	}
	// A second writer for one log adds a number, as in conn-2.
	switch log, _, _ = strings.Cut(log, "-"); log {
	case "conn":
		r.Action, r.Method, r.Sent, r.Received = artifact.Flow, v[transport], r.count(sent), r.count(received)
		r.Message = r.Method + " " + r.Source + " -> " + r.Destination + " port " + v[responderPort] + " " + v[state]
	case "dns":
		if r.Name, r.Method = v[query], v[transport]; r.Name != "" {
			r.Action = artifact.Lookup
		}
		r.Message = strings.TrimSpace(r.Source + " looked up " + r.Name + " " + v[queryType] + " " + v[answers])
	case "http":
		r.Action, r.Method, r.Name, r.URL, r.Referrer, r.Agent, r.User = artifact.Request, v[method], v[site], v[uri], v[referrer], v[agent], v[user]
		r.Status, r.Sent, r.Received = int(r.count(status)), r.count(bodySent), r.count(received)
		r.Message = strings.TrimSpace(r.Source + " " + r.Method + " " + cmp.Or(r.Name, r.Destination) + r.URL + " " + v[status])
	case "ssl", "quic":
		r.Name = v[serverName]
		r.Message = strings.TrimSpace("TLS " + r.Source + " -> " + r.Destination + " " + r.Name)
	case "files":
		r.understandFile()
	case "ftp":
		if v[user] != "" && v[user] != "<unknown>" {
			r.Action, r.Method, r.User = artifact.Credential, "ftp", v[user]
		}
		r.Message = strings.TrimSpace("FTP " + r.Source + " -> " + r.Destination + " " + v[user] + " " + v[command] + " " + v[argument])
	default:
		r.Message = strings.TrimSpace(log + " " + strings.ReplaceAll(line, "\t", " "))
	}
}

// understandFile keeps Source for the end that began the connection. Before Zeek 5.1, a row named
// only the file's senders and receivers.
func (r *row) understandFile() {
	v := &r.values
	upload := v[fromOrigin] == "T" || v[fromOrigin] == "true"
	if r.Source == "" {
		r.Source, _, _ = strings.Cut(v[receivers], ",")
		if r.Destination, _, _ = strings.Cut(v[senders], ","); upload {
			r.Source, r.Destination = r.Destination, r.Source
		}
	}
	r.Action, r.Name = artifact.Transfer, cmp.Or(v[fileName], v[fileID])
	verb := " fetched from "
	if r.Received = r.count(fileBytes); upload {
		verb, r.Sent, r.Received = " sent to ", r.Received, 0
	}
	r.Message = strings.TrimSpace(r.Source + verb + r.Destination + " " + r.Name + " " + v[mimeType])
}
