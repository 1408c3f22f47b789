// Package console serves the web console. Its source is in web/; the build is committed, so that Go alone builds Berth.
package console

import (
	"bytes"
	"crypto/rand"
	"embed"
	"fmt"
	"io/fs"
	"net/http"
	"strings"

	"github.com/klauspost/compress/gzhttp"
)

//go:embed all:dist
var built embed.FS

//go:embed dist/index.html
var page []byte

// The editor and the dialogs add style elements, which take a nonce. Scripts never do.
const policy = "default-src 'none'; script-src 'self'; style-src 'self' 'nonce-%s'; img-src 'self'; font-src 'self'; " +
	"connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// Handler serves the built files, and the page at every other address, where the console's own router takes over.
func Handler() http.Handler {
	return gzhttp.GzipHandler(http.HandlerFunc(serve))
}

func serve(w http.ResponseWriter, r *http.Request) {
	name := "dist" + r.URL.Path
	info, err := fs.Stat(built, name)
	isFile := err == nil && !info.IsDir() && name != "dist/index.html"
	isAsset := strings.HasPrefix(name, "dist/assets/")
	switch {
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		w.Header().Set("Allow", "GET, HEAD")
		http.Error(w, "the API is under /api/v1", http.StatusMethodNotAllowed)
	case isFile:
		if isAsset { // Their names hold a hash of their contents.
			w.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
		}
		http.ServeFileFS(w, r, built, name)
	case isAsset:
		http.NotFound(w, r)
	default:
		servePage(w)
	}
}

func servePage(w http.ResponseWriter) {
	nonce := rand.Text()
	w.Header().Set("Content-Security-Policy", fmt.Sprintf(policy, nonce))
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("Referrer-Policy", "same-origin")
	w.Header().Set("Cross-Origin-Opener-Policy", "same-origin")
	_, _ = w.Write(bytes.Replace(page, []byte("STYLE_NONCE"), []byte(nonce), 1)) // It fails only when the caller has gone.
}
