package kube

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/berth-sh/berth/internal/fault"
)

// Explain says why a call to an API server failed, in words that point at the remedy.
func Explain(err error) string {
	var (
		dns       *net.DNSError
		network   *net.OpError
		authority x509.UnknownAuthorityError
		hostname  x509.HostnameError
	)
	switch {
	case apierrors.IsUnauthorized(err):
		return "the API server does not accept the credential: it is wrong, expired or revoked"
	case errors.As(err, &authority):
		return "the API server's certificate is not signed by the kubeconfig's certificate authority"
	case errors.As(err, &hostname):
		return fmt.Sprintf("the API server's certificate is not valid for %s", hostname.Host)
	case errors.As(err, &dns):
		return fmt.Sprintf("the name %s does not resolve", dns.Name)
	case errors.Is(err, context.DeadlineExceeded):
		return "the API server did not answer in time"
	case errors.As(err, &network):
		return "the API server cannot be reached: " + strings.Replace(fault.Describe(network), " cannot be reached:", ":", 1)
	}
	return fault.Describe(err)
}

// FromCluster reports whether err is an API server's refusal, or the lack of its answer.
func FromCluster(err error) bool {
	var (
		status  apierrors.APIStatus
		network net.Error
	)
	return errors.As(err, &status) || errors.As(err, &network) || errors.Is(err, io.ErrUnexpectedEOF)
}
