// Package page serves the web page: hand-written ES modules, embedded as they are.
package page

import (
	"bytes"
	"embed"
	"net/http"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

//go:embed static/*.html static/*.svg static/css/*.css static/js/*.js static/js/*/*.js
var files embed.FS

// policy allows our own files and requests, and makes every way of turning text into markup throw.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// contentTypes does not rely on the machine's own table, which may be wrong about scripts.
var contentTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".svg":  "image/svg+xml",
}

// Claims reports whether a request is for the page. The root is, when a browser asks: for kubectl, which
// sends a token, it is a cluster's.
func Claims(r *http.Request) bool {
	if r.URL.Path == "/" {
		return r.Header.Get("Authorization") == "" && strings.Contains(r.Header.Get("Accept"), "text/html")
	}
	return strings.HasPrefix(r.URL.Path+"/", v1alpha1.PagePath)
}

// Serve answers a request that Claims accepts. The page's files hold no data, so it asks for no token.
func Serve(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", policy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "same-origin")
	header.Set("Cross-Origin-Opener-Policy", "same-origin")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Cache-Control", "no-cache")
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		header.Set("Allow", "GET, HEAD")
		http.Error(w, "the page can only be read", http.StatusMethodNotAllowed)
		return
	}
	name, inside := strings.CutPrefix(r.URL.Path, v1alpha1.PagePath)
	if !inside {
		http.Redirect(w, r, v1alpha1.PagePath, http.StatusFound)
		return
	}
	if !strings.HasPrefix(name, "static/") {
		// Any other path is a view, which the page's own router finds.
		name = "static/index.html"
	}
	content, err := files.ReadFile(name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	header.Set("Content-Type", contentTypes[path.Ext(name)])
	header.Set("ETag", strconv.Quote(digest.Of(content).String()))
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
}
