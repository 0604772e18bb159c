package report

import (
	"bytes"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"html/template"
)

var (
	//go:embed templates/report.html
	pageSource string
	//go:embed templates/report.css
	pageStyle string
)

func page(v *view) ([]byte, error) {
	styleSum := sha256.Sum256([]byte(pageStyle))
	parsed, err := template.New("report.html").Funcs(wording).Funcs(template.FuncMap{
		"style": func() template.CSS { return template.CSS(pageStyle) }, //nolint:gosec // it is our own file
		"policy": func() string {
			return "default-src 'none'; style-src 'sha256-" + base64.StdEncoding.EncodeToString(styleSum[:]) + "'; base-uri 'none'; form-action 'none'"
		},
	}).Parse(pageSource + knownPageSource + fleetPageSource)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	err = parsed.Execute(&out, v)
	return out.Bytes(), err
}
