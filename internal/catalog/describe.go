package catalog

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
)

// A redirect's query often holds a signature that grants access.
var queries = regexp.MustCompile(`(https?://[^\s"?]*)\?[^\s"]*`)

// describe says why a registry could not be read, in words that point at the remedy.
func describe(err error) string {
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return fmt.Sprintf("the content is larger than the limit of %d MiB", tooLarge.Limit>>20)
	}
	if _, ok := errors.AsType[x509.UnknownAuthorityError](err); ok {
		return "its certificate is signed by an unknown authority: give that authority's certificate as caCert"
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return "it did not answer in time"
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = fmt.Errorf("%s cannot be reached: %w", failed.URL, failed.Err)
	}
	return queries.ReplaceAllString(err.Error(), "$1")
}
