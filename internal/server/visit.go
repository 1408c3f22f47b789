package server

import (
	"context"
	"crypto/rand"
	"log/slog"
	"net/http"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/felixge/httpsnoop"
)

// visit is what is known of one request while it runs.
type visit struct {
	id, address string
	token, user string
	// inCookie is true of a token that a browser sent by itself.
	inCookie bool
	// secure is true if the browser reached Berth over TLS, here or at a proxy.
	secure bool
	status int
	// denied is true once the caller has been refused for who they are, whatever the status.
	denied bool
}

type visitKey struct{}

func visitOf(ctx context.Context) *visit { return ctx.Value(visitKey{}).(*visit) }

// retryAfter is the seconds that a 503 asks its caller to wait.
const retryAfter = "5"

var requestIDs = regexp.MustCompile(`^[\w.-]{8,64}$`)

func (s *Server) newVisit(r *http.Request) *visit {
	v := &visit{id: r.Header.Get("X-Request-Id"), status: http.StatusOK}
	if !requestIDs.MatchString(v.id) {
		v.id = rand.Text()
	}
	v.address = s.callerAddress(r)
	v.secure = r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https"
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		v.token = strings.TrimSpace(token)
	} else if cookie, err := r.Cookie(sessionCookie); err == nil {
		v.token, v.inCookie = cookie.Value, true
	}
	return v
}

// callerAddress goes back along X-Forwarded-For for as long as each hop is a trusted proxy.
func (s *Server) callerAddress(r *http.Request) string {
	peer, _ := netip.ParseAddrPort(r.RemoteAddr)
	address := peer.Addr().Unmap()
	for _, hop := range slices.Backward(strings.Split(strings.Join(r.Header.Values("X-Forwarded-For"), ","), ",")) {
		earlier, err := netip.ParseAddr(strings.TrimSpace(hop))
		if err != nil || !slices.ContainsFunc(s.TrustedProxies, func(network netip.Prefix) bool { return network.Contains(address) }) {
			break
		}
		address = earlier.Unmap().WithZone("")
	}
	return address.String()
}

// observe gives a request its id, serves it and logs it.
func (s *Server) observe(next http.Handler, w http.ResponseWriter, r *http.Request) {
	start, v := time.Now(), s.newVisit(r)
	r = r.WithContext(context.WithValue(r.Context(), visitKey{}, v))
	w = httpsnoop.Wrap(w, httpsnoop.Hooks{WriteHeader: func(write httpsnoop.WriteHeaderFunc) httpsnoop.WriteHeaderFunc {
		return func(status int) {
			if v.status = status; status == http.StatusServiceUnavailable {
				w.Header().Set("Retry-After", retryAfter)
			}
			write(status)
		}
	}})
	w.Header().Set("X-Request-Id", v.id)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	if strings.HasPrefix(r.URL.Path, apiPrefix) {
		w.Header().Set("Cache-Control", "no-store")
	}
	if isText(r) {
		next.ServeHTTP(w, r)
	} else {
		writeProblem(w, problem(http.StatusBadRequest, "the address holds bytes that are not text"))
	}

	s.requests.WithLabelValues(r.Pattern, strconv.Itoa(v.status)).Observe(time.Since(start).Seconds())
	level := slog.LevelInfo
	if r.Method == http.MethodGet && v.status < http.StatusBadRequest {
		level = slog.LevelDebug
	}
	s.Log.Log(r.Context(), level, "request", "id", v.id, "method", r.Method, "path", r.URL.Path,
		"status", v.status, "user", v.user, "duration", time.Since(start))
}

// isText reports whether the path and the query can be stored and searched for: PostgreSQL takes neither NUL nor broken UTF-8.
func isText(r *http.Request) bool {
	text := r.URL.Path
	for _, values := range r.URL.Query() {
		text += " " + strings.Join(values, " ")
	}
	return utf8.ValidString(text) && !strings.ContainsRune(text, 0)
}
