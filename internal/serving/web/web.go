// Package web serves the pages. They are static, and reach the services as any other HTTP client does.
package web

import (
	"embed"
	"net/http"
	"strings"
)

//go:embed static/*.html static/*.css static/*.js static/*.svg
var files embed.FS

// policy allows only our own files, and no way of turning text into markup or script.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; " +
	"frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// Serve answers for / and /static/.
func Serve(w http.ResponseWriter, r *http.Request) {
	name := strings.TrimPrefix(r.URL.Path, "/")
	if name == "" {
		name = "static/page.html"
	}
	w.Header().Set("Content-Security-Policy", policy)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Referrer-Policy", "same-origin")
	w.Header().Set("Cache-Control", "no-cache")
	http.ServeFileFS(w, r, files, name) //nolint:gosec // the files are embedded
}
