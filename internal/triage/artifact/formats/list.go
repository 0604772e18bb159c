package formats

import (
	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/artifact/access"
	"github.com/postmortem/postmortem/internal/triage/artifact/auditd"
	"github.com/postmortem/postmortem/internal/triage/artifact/bodyfile"
	"github.com/postmortem/postmortem/internal/triage/artifact/docker"
	"github.com/postmortem/postmortem/internal/triage/artifact/ecar"
	"github.com/postmortem/postmortem/internal/triage/artifact/history"
	"github.com/postmortem/postmortem/internal/triage/artifact/journal"
	"github.com/postmortem/postmortem/internal/triage/artifact/live"
	"github.com/postmortem/postmortem/internal/triage/artifact/packagelog"
	"github.com/postmortem/postmortem/internal/triage/artifact/packages"
	"github.com/postmortem/postmortem/internal/triage/artifact/pcap"
	"github.com/postmortem/postmortem/internal/triage/artifact/postgres"
	"github.com/postmortem/postmortem/internal/triage/artifact/syslog"
	"github.com/postmortem/postmortem/internal/triage/artifact/sysmon"
	"github.com/postmortem/postmortem/internal/triage/artifact/utmp"
	"github.com/postmortem/postmortem/internal/triage/artifact/vsftpd"
	"github.com/postmortem/postmortem/internal/triage/artifact/zeek"
)

// All lists the parsers, those that are surest of their content first.
var All = []*artifact.Parser{
	pcap.Parser, zeek.Parser, ecar.Parser, sysmon.Parser, docker.Parser, docker.CRIParser, docker.TimestampsParser,
	journal.JSONParser, journal.ExportParser, journal.VerboseParser, auditd.LaurelParser, syslog.SudoParser, syslog.JSONParser,
	bodyfile.Parser, vsftpd.Parser, postgres.Parser, access.ErrorParser, access.Parser,
	journal.Parser, utmp.WtmpdbParser, utmp.Lastlog2Parser, packages.RPMParser, utmp.Parser, utmp.LastlogParser, utmp.LastParser,
	auditd.Parser, packagelog.DpkgParser, packagelog.AptParser, packagelog.DnfParser, packages.StatusParser,
	history.ZshParser, history.FishParser, history.BashParser,
	syslog.Parser, syslog.SSHParser,
	live.PsParser, live.LinksParser, live.StatusParser, live.EnvironmentParser, live.HiddenParser, live.MountsParser,
	live.SsParser, live.NetstatParser, live.SocketTableParser, live.LsofParser,
	live.HashesParser, live.CapabilitiesParser, live.SetuidParser, live.OwnersParser, live.ModulesParser,
}
