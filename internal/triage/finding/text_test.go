package finding

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// The secret of each line is between « and ».
var withSecrets = []string{
	"root:$6$«salt$abcdefgh./»:19000:0:::",
	"useradd -p '$y$«j9T$salt$abcdefgh»' bob",
	"git clone https://ana:«p@ss»@git.example/a",
	"GET /login?user=ana&password=«inert»&next=/",
	`PGPASSWORD="«two words»" DB_PASS='«x»' SSHPASS=«y» MYSQL_PWD=«z» psql`,
	`{"password": "«inert»", "user": "ana"}`,
	"aws_secret_access_key = «inert/key»",
	"export API_KEY=«inert» GITHUB_TOKEN=«inert»",
	"sshpass -p '«two words»' ssh -p 22 ana@192.0.2.7",
	"mysqldump -u root -p«inert» shop",
	"redis-cli -h db -a «inert» ping",
	"zip -r -P «inert» a.zip a",
	"openssl enc -aes-256-cbc -k «inert» -in a",
	"smbclient //nas/a -U ana%«inert»",
	"GET /login?user=ana&pwd=«inert»",
	"openssl enc -pass pass:«inert» -in a",
	"echo 'bob:«inert»' | sudo chpasswd",
	"echo «inert» | sudo -S id",
	`echo "«inert»" | passwd --stdin bob`,
	"curl -s -u ana:«inert» -H 'Authorization: Bearer «a.b.c»' -H 'X-Api-Key: «0123456789»' https://a.example",
	"PASS «inert»",
	"-----BEGIN OPENSSH PRIVATE KEY-----\n«AAAA\nBBBB==»\n-----END OPENSSH PRIVATE KEY-----",
	"-----BEGIN RSA PRIVATE KEY-----\r\n«Proc-Type: 4,ENCRYPTED\r\nDEK-Info: AES-128-CBC,00\r\n\r\n/AAA»\r\n-----END RSA PRIVATE KEY-----",
	`echo "-----BEGIN PRIVATE KEY-----«\nAAAA\n»-----END PRIVATE KEY-----" > key`,
}

var ordinary = []string{
	"sshd[1]: Failed password for root from 192.0.2.7 port 4000 ssh2",
	"sshd[1]: Accepted publickey for ana from 192.0.2.7 port 4000 ssh2: RSA SHA256:5xyQ+PG1Z3CIiShclJ2iNya5",
	"sudo: ana : TTY=pts/0 ; PWD=/home/ana ; USER=root ; COMMAND=/usr/bin/passwd bob",
	"ana ALL=(ALL) NOPASSWD: ALL",
	"passwd[12]: pam_unix(passwd:chauthtok): password changed for bob",
	"ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAA ana@a.example",
	"-----BEGIN PUBLIC KEY-----\nAAAA\n-----END PUBLIC KEY-----",
	"ssh -o PasswordAuthentication=no -p 22 ana@192.0.2.7",
	"mysqld --port=3306 --pid-file=/run/mysqld.pid",
	"mysql -u root -p shop",
	"curl --user-agent a:b --url http://a.example:8080/@ana",
	"password= user=ana bypass=1",
	`{"password": "", "user": "ana"}`,
	"root:x:0:0:root:/root:/bin/bash",
	"cat /etc/passwd | awk '{print $1$2}'",
}

func TestMaskHidesSecretsAndNothingElse(t *testing.T) {
	for _, marked := range withSecrets {
		var want strings.Builder
		for piece := range strings.SplitSeq(marked, "»") {
			before, _, secret := strings.Cut(piece, "«")
			want.WriteString(before)
			if secret {
				want.WriteString(Masked)
			}
		}
		assert.Equal(t, want.String(), Mask(strings.NewReplacer("«", "", "»", "").Replace(marked)))
	}
	for _, line := range ordinary {
		assert.Equal(t, line, Mask(line))
	}
}

func TestMaskingTwiceChangesNothing(t *testing.T) {
	pieces := strings.FieldsFunc(strings.Join(withSecrets, "«"), func(r rune) bool { return r == '«' || r == '»' })
	pieces = append(pieces, " ", `"`, "'", "\n", "=", Masked)
	rapid.Check(t, func(t *rapid.T) {
		masked := Mask(strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 2, 30).Draw(t, "pieces"), ""))
		require.Equal(t, masked, Mask(masked))
	})
}

func TestTextAndVisible(t *testing.T) {
	const hostile = "é\xff\x1b[2J\n\u202e\U000e0041"
	assert.Equal(t, "é\\xff\x1b[2J\n\u202e\U000e0041", Text(hostile))
	assert.Equal(t, `é\xff\x1b[2J\x0a\u202e\U000e0041`, Visible(hostile))
	rapid.Check(t, func(t *rapid.T) {
		s := string(rapid.SliceOf(rapid.Byte()).Draw(t, "bytes")) + rapid.String().Draw(t, "text")
		require.True(t, utf8.ValidString(Text(s)))
		require.True(t, utf8.ValidString(Visible(s)))
		require.False(t, strings.ContainsFunc(Visible(s), unicode.IsControl))
		require.Equal(t, Visible(s), Visible(Text(s)))
	})
}
