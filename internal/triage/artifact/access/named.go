package access

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/artifact/access/scan"
)

// namedFields gathers a line whose fields have names, as in JSON and in the W3C's extended format.
type namedFields struct {
	r                                  *artifact.Record
	zone                               *time.Location
	request, query, path, hops, realIP string
}

// set knows the names of nginx setups, Caddy, Traefik, Envoy, Tomcat, Cloudflare and the W3C.
func (f *namedFields) set(name, value string) {
	switch r := f.r; name {
	case "time", "time_local", "time_iso8601", "timestamp", "@timestamp", "ts", "msec", "date", "datetime", "StartUTC", "start_time", "EdgeStartTimestamp":
		if at, ok := scan.Time(strings.TrimPrefix(value, "["), f.zone); ok && r.Time.IsZero() {
			r.Time = at
		}
	case "remote_addr", "remote_ip", "remoteIP", "remoteIp", "remoteAddr", "remoteAddress", "client_ip", "clientip", "client", "ip", "src_ip",
		"ClientHost", "ClientAddr", "ClientIP", "downstream_remote_address", "c-ip":
		if r.Source == "" {
			r.Source, r.SourcePort = address(value)
		}
	case "remote_port", "ClientPort", "c-port":
		r.SourcePort = count(value)
	case "remote_user", "user", "user_id", "ClientUsername", "cs-username":
		r.User = value
	case "request", "http_request":
		f.request = value
	case "request_method", "method", "verb", "http_method", "requestMethod", "RequestMethod", "ClientRequestMethod", "cs-method":
		r.Method = value
	case "request_uri", "url", "requestUrl", "RequestPath", "ClientRequestURI", "cs-uri":
		r.URL = value
	case "uri", "path", "request_path", "cs-uri-stem":
		f.path = value
	case "args", "query", "query_string", "request_query", "cs-uri-query":
		f.query = value
	case "status", "status_code", "statusCode", "response", "response_status", "response_code", "DownstreamStatus", "EdgeResponseStatus", "sc-status":
		r.Status = statusOf(value)
	case "body_bytes_sent", "size", "responseSize", "DownstreamContentSize":
		r.Received = int64(count(value))
	case "bytes_sent", "bytes", "EdgeResponseBytes", "sc-bytes":
		r.Received = cmp.Or(r.Received, int64(count(value)))
	case "request_length", "bytes_read", "bytes_received", "RequestContentSize", "cs-bytes":
		r.Sent = int64(count(value))
	case "host", "http_host", "vhost", "server_name", "authority", "RequestHost", "ClientRequestHost", "cs-host":
		if r.Name == "" {
			r.Name, r.DestinationPort = splitPort(value)
		}
	case "agent", "userAgent", "ClientRequestUserAgent":
		r.Agent = value
	case "ClientRequestReferer":
		r.Referrer = value
	case "xff":
		f.hops = value
	default:
		f.setHeader(strings.TrimPrefix(strings.TrimPrefix(name, "http_"), "request_"), value)
	}
}

// setHeader is apart from set because the client chooses the names of its headers.
func (f *namedFields) setHeader(name, value string) {
	switch name {
	case "referer", "referrer", "Referer":
		f.r.Referrer = value
	case "user_agent", "user-agent", "User-Agent":
		f.r.Agent = value
	case "x_forwarded_for", "x-forwarded-for", "X-Forwarded-For", "x_forward_for", "x-forward-for", "forwarded_for":
		f.hops = value
	case "x_real_ip", "x-real-ip", "X-Real-Ip", "cf_connecting_ip", "cf-connecting-ip", "Cf-Connecting-Ip":
		f.realIP = value
	case "host":
		f.set(name, value)
	}
}

// finish reports whether the fields were those of a request.
func (f *namedFields) finish() bool {
	r := f.r
	if methodOf(f.request) != "" || r.Method == "" && r.URL == "" && f.path == "" {
		readRequest(r, f.request)
	} else {
		r.URL = cmp.Or(r.URL, f.path, given(f.request))
		if f.query != "" && !strings.Contains(r.URL, "?") {
			r.URL += "?" + strings.TrimPrefix(f.query, "?")
		}
	}
	forward(r, cmp.Or(f.hops, f.realIP))
	r.Message = r.Source + ` "` + strings.TrimSpace(r.Method+" "+r.URL) + `" ` + strconv.Itoa(r.Status)
	hasRequest := r.Method != "" && r.URL != ""
	hasAnswer := r.Status != 0 && r.Source != ""
	return !r.Time.IsZero() && (hasRequest || hasAnswer)
}

// count is 0 for what is not a number.
func count(digits string) int { return int(max(scan.Number(digits), 0)) }
