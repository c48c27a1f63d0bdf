// Package temporal carries jobs between the operator and its workers through a Temporal server.
// No other package imports Temporal.
package temporal

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"strings"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"google.golang.org/grpc/codes"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/safetext"
	"github.com/reviewloop/reviewloop/policy"
)

// patience bounds one call, with the retries that the SDK makes within it.
const patience = 8 * time.Second

// connection is a client that dials on first use, and again after a loss.
type connection struct {
	client.Client
	settings policy.Runner
	apiKey   string
}

func connect(settings policy.Runner, getenv func(string) string, identity string, log *slog.Logger) (*connection, error) {
	if settings.Address == "" {
		return nil, &feedback.Outage{Cause: feedback.CauseNoServer, Reason: "the policy names no Temporal server; set runner.address, or stop the dispatch"}
	}
	c := &connection{settings: settings, apiKey: strings.TrimSpace(getenv(settings.APIKeyEnv))}
	options := client.Options{HostPort: settings.Address, Namespace: settings.Namespace, Identity: identity, Logger: quietLog{log}}
	if c.apiKey != "" {
		options.Credentials = client.NewAPIKeyStaticCredentials(c.apiKey)
	}
	var err error
	if options.ConnectionOptions.TLS, err = tlsConfig(settings, c.apiKey != ""); err != nil {
		return nil, &feedback.Outage{Cause: feedback.CauseTLS, Reason: "the files for TLS cannot be used; check runner.tls_ca, tls_cert and tls_key", Detail: err.Error()}
	}
	options.ConnectionOptions.TLSDisabled = options.ConnectionOptions.TLS == nil
	if c.Client, err = client.NewLazyClient(options); err != nil {
		return nil, c.outage(err)
	}
	return c, nil
}

// tlsConfig is nil for a plain connection. A key never leaves this machine unencrypted.
func tlsConfig(s policy.Runner, hasKey bool) (*tls.Config, error) {
	host, _, _ := net.SplitHostPort(s.Address) // The policy has checked it.
	nearby := strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
	if !s.TLS && s.TLSCA+s.TLSCert+s.TLSServerName == "" && (!hasKey || nearby) {
		return nil, nil
	}
	config := &tls.Config{ServerName: s.TLSServerName}
	if s.TLSCA != "" {
		authorities, err := os.ReadFile(s.TLSCA)
		if err != nil {
			return nil, err
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, fmt.Errorf("%s holds no PEM certificate", s.TLSCA)
		}
	}
	if s.TLSCert == "" {
		return config, nil
	}
	// Read for each handshake, so that a renewed certificate needs no restart.
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		pair, err := tls.LoadX509KeyPair(s.TLSCert, s.TLSKey)
		return &pair, err
	}
	_, err := config.GetClientCertificate(nil)
	return config, err
}

// call makes one request, and turns its failure into an outage.
func (c *connection) call(ctx context.Context, request func(context.Context) error) error {
	return c.callWithin(ctx, patience, request)
}

func (c *connection) callWithin(ctx context.Context, limit time.Duration, request func(context.Context) error) error {
	bounded, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	err := request(bounded)
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	}
	return c.outage(err)
}

func (c *connection) outage(err error) error {
	s, detail := c.settings, safetext.RedactedLine(err.Error(), 300, c.apiKey)
	cause, reason := feedback.CauseUnreachable.About(s.Address), "cannot be reached; check that it runs, and runner.address and runner.tls"
	switch code := serviceerror.ToStatus(err).Code(); {
	case errors.As(err, new(*serviceerror.NamespaceNotFound)):
		cause, reason = feedback.CauseNoNamespace.About(s.Namespace), "has no namespace "+s.Namespace+"; create it, or correct runner.namespace"
	case code == codes.Unauthenticated || code == codes.PermissionDenied || errors.As(err, new(*serviceerror.PermissionDenied)):
		cause, reason = feedback.CauseRefused.About(s.Address), "refuses access; check the key in "+s.APIKeyEnv+" and its rights to the namespace "+s.Namespace
	}
	return &feedback.Outage{Cause: cause, Reason: "Temporal at " + s.Address + " " + reason, Detail: detail}
}

// Cause words an outage for where no dispatch waits.
func Cause(err error) error {
	if outage, ok := errors.AsType[*feedback.Outage](err); ok {
		return errors.New(outage.Words())
	}
	return err
}

func isNotFound(err error) bool { return errors.As(err, new(*serviceerror.NotFound)) }

// quietLog keeps the SDK's words for debugging. We say ourselves what a user must know.
type quietLog struct{ log *slog.Logger }

func (l quietLog) Debug(string, ...any)               {}
func (l quietLog) Info(message string, pairs ...any)  { l.log.Debug("temporal: "+message, pairs...) }
func (l quietLog) Warn(message string, pairs ...any)  { l.Info(message, pairs...) }
func (l quietLog) Error(message string, pairs ...any) { l.Info(message, pairs...) }
