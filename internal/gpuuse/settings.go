package gpuuse

import (
	"cmp"
	"crypto/x509"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/berth-sh/berth/internal/fault"
)

// PrometheusSettings say where a cluster's series are. Their JSON is also a stored format.
type PrometheusSettings struct {
	URL           string `json:"url" maxLength:"2000" doc:"Of Prometheus, or of anything that has its query API, without /api/v1"`
	Selector      string `json:"selector,omitempty" maxLength:"1000" doc:"Label matchers that choose this cluster's series where it holds several, such as cluster=\"prod\""`
	Tenant        string `json:"tenant,omitempty" maxLength:"200" doc:"Sent as X-Scope-OrgID, for Mimir and Cortex"`
	CACertificate string `json:"caCertificate,omitempty" maxLength:"100000" doc:"The certificate of a private authority, as PEM"`
}

// PrometheusCredential is a bearer token, or a user's name and password.
type PrometheusCredential struct {
	Token    string `json:"token,omitempty" maxLength:"20000" doc:"A bearer token. It is never shown again"`
	Username string `json:"username,omitempty" maxLength:"500"`
	Password string `json:"password,omitempty" maxLength:"20000" doc:"It is never shown again"`
}

type source struct {
	PrometheusSettings
	credential PrometheusCredential
}

// changed is a valid source. s is zero if there was none.
func (s source) changed(change PrometheusChange) (source, error) {
	next := source{change.PrometheusSettings, change.PrometheusCredential}
	if err := next.validate(); err != nil {
		return next, err
	}
	// A form sends back the name that it was shown.
	noneGiven := next.credential == PrometheusCredential{} || next.credential == PrometheusCredential{Username: s.credential.Username}
	switch {
	case change.Anonymous && !noneGiven:
		return next, fault.Invalid.Fieldf("anonymous", "either give credentials or forget them")
	case change.Anonymous:
		next.credential = PrometheusCredential{}
	case !noneGiven || s.credential == PrometheusCredential{}:
	case origin(s.URL) != origin(next.URL):
		return next, fault.Invalid.Fieldf("url", "the stored credentials are for %s, and are sent nowhere else: give credentials for the new address, or choose to forget them", origin(s.URL))
	default:
		next.credential = s.credential
	}
	return next, next.credential.validate()
}

func origin(address string) string {
	parsed, _ := url.Parse(address) // It has been validated.
	return parsed.Scheme + "://" + strings.ToLower(parsed.Host)
}

func (s PrometheusSettings) validate() error {
	switch parsed, err := url.Parse(s.URL); {
	case err != nil || parsed.Hostname() == "" || parsed.Scheme != "https" && parsed.Scheme != "http":
		return fault.Invalid.Fieldf("url", "the URL of a Prometheus begins with https:// or http:// and a host")
	case parsed.User != nil:
		return fault.Invalid.Fieldf("url", "the URL is shown, so it must hold no user or password: give those beside it")
	case parsed.RawQuery != "" || parsed.Fragment != "" || strings.Contains(parsed.Path, "/api/v1/query"):
		return fault.Invalid.Fieldf("url", "give the URL of the Prometheus itself, and not of a query or a page")
	case s.CACertificate != "" && (!x509.NewCertPool().AppendCertsFromPEM([]byte(s.CACertificate)) || strings.Contains(s.CACertificate, "PRIVATE KEY")):
		return fault.Invalid.Fieldf("caCertificate", "the authority's certificate must be in PEM form, with no private key beside it")
	case strings.ContainsFunc(s.Tenant, unicode.IsControl):
		return fault.Invalid.Fieldf("tenant", "the tenant must be one line")
	}
	_, err := matchers(s.Selector)
	return err
}

func (c PrometheusCredential) validate() error {
	switch {
	case c.Token != "" && c.Username+c.Password != "":
		return fault.Invalid.Fieldf("token", "give either a token, or a user and a password")
	case strings.ContainsFunc(c.Token, unicode.IsControl):
		return fault.Invalid.Fieldf("token", "the token must be one line")
	case c.Username == "" && c.Password != "":
		return fault.Invalid.Fieldf("username", "a password needs a user")
	case c.Username != "" && c.Password == "":
		return fault.Invalid.Fieldf("password", "a user needs a password")
	}
	return nil
}

// matcher is NAME="VALUE" with any of PromQL's four operators. A plain value needs no quotes.
var matcher = regexp.MustCompile(`^\s*([a-zA-Z_]\w*)\s*(=~|!~|!=|=)\s*(?:("(?:[^"\\]|\\.)*")|'([^'\\]*)'|([\w./:-]+))\s*(?:,\s*|$)`)

// matchers writes a selector's anew, so that nothing in it can be more than a label's name or value.
func matchers(selector string) (found []string, _ error) {
	rest := strings.TrimSpace(selector)
	if strings.HasPrefix(rest, "{") && strings.HasSuffix(rest, "}") {
		rest = rest[1 : len(rest)-1]
	}
	for rest != "" {
		match := matcher.FindStringSubmatch(rest)
		if match == nil || match[1] == "__name__" {
			return nil, badSelector()
		}
		value, err := strconv.Unquote(cmp.Or(match[3], strconv.Quote(match[4]+match[5])))
		if err != nil {
			return nil, badSelector()
		}
		if _, err := regexp.Compile(value); err != nil && strings.HasSuffix(match[2], "~") {
			return nil, fault.Invalid.Fieldf("selector", "%q is not a regular expression", value)
		}
		found, rest = append(found, match[1]+match[2]+strconv.Quote(value)), rest[len(match[0]):]
	}
	return found, nil
}

func badSelector() error {
	return fault.Invalid.Fieldf("selector", `a selector is a list of labels with their values, such as cluster="prod", job="dcgm-exporter"`)
}
