package catalog

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"regexp"

	"oras.land/oras-go/v2/registry/remote/errcode"

	"github.com/berth-sh/berth/internal/fault"
)

// A redirect's query often holds a signature that grants access.
var queries = regexp.MustCompile(`(https?://[^\s"?]*)\?[^\s"]*`)

// describe says why a registry could not be read, in words that point at the remedy.
func describe(err error) string {
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return fmt.Sprintf("the content is larger than the limit of %d MiB", tooLarge.Limit>>20)
	}
	if _, ok := errors.AsType[x509.UnknownAuthorityError](err); ok {
		return "its certificate is signed by an unknown authority: add that authority's certificate to its settings"
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return "it did not answer in time"
	}
	if refusal, ok := errors.AsType[*errcode.ErrorResponse](err); ok {
		return fmt.Sprintf("%s answers %d %s", refusal.URL.Host, refusal.StatusCode, http.StatusText(refusal.StatusCode))
	}
	if private, ok := errors.AsType[privateAddress](err); ok {
		return private.Error()
	}
	return queries.ReplaceAllString(fault.Describe(err), "$1")
}

// flagFor is the command line for the setting that describe points at, if any.
func flagFor(err error) string {
	_, untrusted := errors.AsType[x509.UnknownAuthorityError](err)
	_, private := errors.AsType[privateAddress](err)
	switch {
	case untrusted:
		return "give --ca-file"
	case private:
		return "give --allow-host"
	case errors.Is(err, errPlainHTTP):
		return "give --plain-http"
	}
	return ""
}
