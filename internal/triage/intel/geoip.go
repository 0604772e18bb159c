package intel

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/oschwald/maxminddb-golang/v2"

	"github.com/postmortem/postmortem/internal/triage/finding"
)

type database struct {
	*maxminddb.Reader
	name string
}

// place is what the databases say of an address.
type place struct{ city, country, network, owner string }

// fill adds what a record has. MaxMind and DB-IP nest their names, and IPinfo and others give plain text.
func (p *place) fill(record any) {
	fields, _ := record.(map[string]any)
	first := func(keys ...string) (name string) {
		for _, key := range keys {
			name = cmp.Or(name, nameOf(fields[key]))
		}
		return name
	}
	p.city = cmp.Or(p.city, first("city"))
	p.country = cmp.Or(p.country, first("country_name", "country", "country_code"))
	p.network = cmp.Or(p.network, strings.TrimPrefix(first("autonomous_system_number", "asn"), "AS"))
	p.owner = cmp.Or(p.owner, first("autonomous_system_organization", "as_name"))
}

func nameOf(value any) string {
	switch value := value.(type) {
	case string:
		return finding.Text(value)
	case uint64:
		if value != 0 {
			return strconv.FormatUint(value, 10)
		}
	case map[string]any:
		names, _ := value["names"].(map[string]any)
		return cmp.Or(nameOf(names["en"]), nameOf(value["iso_code"]))
	}
	return ""
}

// knowsPlaces tries the first records of a database.
func (db database) knowsPlaces() bool {
	left := 1000
	for result := range db.Networks() {
		var record any
		var found place
		if result.Decode(&record) != nil || left == 0 {
			break
		}
		found.fill(record)
		if found.String() != "" {
			return true
		}
		left--
	}
	return false
}

func (l *Local) openDatabase(path string) error {
	reader, err := maxminddb.Open(path)
	if _, unread := errors.AsType[*fs.PathError](err); unread {
		return fmt.Errorf("the GeoIP database: %w", err)
	} else if err != nil {
		return fmt.Errorf("the GeoIP database %s is damaged, or is not in MaxMind's format; give an unpacked .mmdb file, such as GeoLite2-City.mmdb", path)
	}
	db := database{reader, filepath.Base(path)}
	if !db.knowsPlaces() {
		l.Warnings = append(l.Warnings, finding.Text("The GeoIP database "+db.name+" gives no city, country or network in a form that is known."))
	}
	l.databases = append(l.databases, db)
	return nil
}

// Locate says where an address is and whose network it is on.
func (l *Local) Locate(address string) (string, error) {
	words, _, err := l.locate(address)
	if err != nil && words == "" {
		return "", err
	}
	return cmp.Or(words, "not in the GeoIP database"), nil
}

// locate gives what the other databases say even if one fails.
func (l *Local) locate(text string) (words string, sources []string, err error) {
	address, ok := parseAddress(text)
	if !ok {
		return "", nil, fmt.Errorf("%q is not an IP address", text)
	}
	if len(l.databases) == 0 {
		return "", nil, errors.New("no GeoIP database was given")
	}
	var found place
	for _, db := range l.databases {
		if address.Is6() && db.Metadata.IPVersion == 4 {
			continue
		}
		result := db.Lookup(address)
		var record any
		if failure := result.Decode(&record); failure != nil {
			err = fmt.Errorf("GeoIP database %s could not be read: %w", db.name, failure)
		} else if result.Found() {
			found.fill(record)
			sources = append(sources, db.name)
		}
	}
	return found.String(), sources, err
}

func (p place) String() string {
	parts := []string{p.city, p.country}
	if p.network != "" {
		parts = append(parts, strings.TrimSpace("AS"+p.network+" "+p.owner))
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", ")
}
