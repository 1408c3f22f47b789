package fault

import (
	"cmp"
	"regexp"
	"strings"
)

// Reword puts in plain words what Go's libraries say about the network and about their own types, and leaves the rest.
// It reads text, since Helm, the workers and the cluster pass errors on as nothing else.
func Reword(text string) string { return rewordTypes(rewordNetwork(text)) }

// Describe is an error's text, reworded.
func Describe(err error) string { return Reword(err.Error()) }

// address is a host with its port.
const address = `(?:\[[^\]\s]+\]|[\w.-]+):\d+`

// networkFailures are tried in order. In the words, HOST is whom the call went to.
var networkFailures = []networkFailure{
	failure(`(?:dial \w+: )?lookup (?P<name>[\w.-]+)(?: on `+address+`)?: (?:no such host|server misbehaving|[^;"\n]*(?:i/o timeout|connection refused|unreachable))`, "the name $name does not resolve"),
	failure(dialed+`connect: (?P<why>connection refused|no route to host|network is unreachable)`, "HOST cannot be reached: $why"),
	failure(dialed+`(?:i/o timeout|connect: connection timed out)|net/http: TLS handshake timeout|(?:net/http|http2): timeout awaiting response headers|`+
		`(?:context deadline exceeded|net/http: request canceled(?: while waiting for connection)?) \(Client\.Timeout[^)]*\)`, "HOST did not answer in time"),
	{regexp.MustCompile(called + deadline), "HOST did not answer in time"},
	// With no request, nobody need have failed to answer: Helm says this when it has waited too long for pods.
	{regexp.MustCompile(deadline), "the time ran out"},
	failure(`(?:client rate limiter Wait returned an error: )?context canceled`, "the request was cancelled"),
	failure(dialed+`(?:read|write): (?:connection reset by peer|broken pipe)|http2: client connection lost|http: server closed idle connection|http2: server sent GOAWAY[^"\n]*(?:"[^"]*")?`, "HOST closed the connection"),
	failure(certificate+`certificate signed by unknown authority(?: \(possibly because of .*?"\))?`, "the certificate of HOST is signed by an unknown authority"),
	failure(certificate+`certificate has expired or is not yet valid(?:: current time \S+ is (?:after|before) [\w:+-]+)?`, "the certificate of HOST has expired, or is not valid yet"),
	failure(certificate+`(?:certificate is (?:valid for [^;"\n]*?, not|not valid for any names, but wanted to match) [\w.:-]+|cannot validate certificate for \S+ because it doesn't contain any IP SANs)`, "the certificate of HOST is for another name"),
	failure(certificate+`(?P<why>[^;"\n]*)`, "the certificate of HOST is not accepted: $why"),
	failure(`http: server gave HTTP response to HTTPS client|tls: first record does not look like a TLS handshake`, "HOST speaks plain HTTP, not TLS"),
	{regexp.MustCompile(`\btls: (?P<why>failed to (?:find|parse) |private key |found a certificate )`), "$why"},
	failure(`remote error: tls: (?P<why>[a-z ]+)`, "HOST refuses the TLS connection: $why"),
	failure(`net/http: HTTP/1.x transport connection broken: malformed HTTP [^;\n]*`, "HOST does not speak HTTP"),
	failure(dialed, "HOST cannot be reached: "),
	{regexp.MustCompile(called + `(?:unexpected )?EOF`), "HOST closed the connection"},
	{regexp.MustCompile(called), "the request to HOST failed: "},
}

const (
	// called begins a url.Error. The URL's path and query may hold a secret, so only its host is kept.
	called      = `\b(?:Get|Head|Post|Put|Patch|Delete|GET|HEAD|POST) \\?"\w+://(?:[^"/@\s]*@)?(?P<host>[^"/?\\\s]+)[^"\s]*": `
	dialed      = `(?:proxyconnect tcp: )?\b(?:dial|read|write) (?:tcp|udp)[46]?(?: (?:` + address + `->)?(?P<peer>` + address + `))?: `
	deadline    = `(?:client rate limiter Wait returned an error: )?(?:context deadline exceeded|rate: Wait\(n=\d+\) would exceed context deadline)`
	certificate = `(?:tls: failed to verify certificate: )?x509: `
)

type networkFailure struct {
	pattern *regexp.Regexp
	words   string
}

func failure(pattern, words string) networkFailure {
	return networkFailure{regexp.MustCompile(`(?:` + called + `)?(?:` + pattern + `)`), words}
}

func rewordNetwork(text string) string {
	for _, f := range networkFailures {
		text = f.pattern.ReplaceAllStringFunc(text, func(found string) string {
			match := f.pattern.FindStringSubmatchIndex(found)
			expand := func(template string) string { return string(f.pattern.ExpandString(nil, template, found, match)) }
			// Behind a proxy, it is the peer that has failed and not the URL's host.
			host := cmp.Or(expand("$host"), expand("$peer"), "the other side")
			if strings.Contains(found, "proxyconnect") {
				host = strings.TrimSpace("the proxy " + expand("$peer"))
			}
			return strings.ReplaceAll(expand(f.words), "HOST", host)
		})
	}
	return text
}
