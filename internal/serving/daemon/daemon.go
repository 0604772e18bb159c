// Package daemon puts the services and their gateway on sockets, and takes them off in order.
package daemon

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"google.golang.org/grpc"

	"github.com/postmortem/postmortem/gateway"
	"github.com/postmortem/postmortem/internal/serving/web"
)

// AnyLocalPort asks the system for a free port on loopback.
const AnyLocalPort = "127.0.0.1:0"

// Services is what a daemon serves.
type Services interface {
	Serve(net.Listener) error
	Conn() grpc.ClientConnInterface
	Shutdown(context.Context)
}

// Addresses says where to listen or, on a running daemon, where it does.
type Addresses struct {
	GRPC string   `json:"grpc"`
	HTTP []string `json:"http"`
}

// Config is what a daemon adds to its gateway's settings.
type Config struct {
	gateway.Config
	// TLS, if set, is for the HTTP addresses.
	TLS *tls.Config
	// Logger hears of connections that fail.
	Logger *slog.Logger
}

// Daemon is a running server.
type Daemon struct {
	Addresses
	services Services
	gateway  *gateway.Gateway
	http     *http.Server
	serving  sync.WaitGroup
	failed   chan error
}

// Start listens on every address or on none. It owns the services from here on, even if it fails.
func Start(services Services, addresses Addresses, config Config) (*Daemon, error) {
	config.Pages = web.Serve
	handler, err := gateway.New(services.Conn(), config.Config)
	var listeners []net.Listener
	if err == nil {
		listeners, err = listen(append([]string{addresses.GRPC}, addresses.HTTP...))
	}
	if err != nil {
		services.Shutdown(context.Background())
		return nil, err
	}

	d := &Daemon{
		services: services,
		gateway:  handler,
		failed:   make(chan error, len(listeners)+1),
		http: &http.Server{
			Handler: handler, MaxHeaderBytes: 64 << 10,
			ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute, WriteTimeout: 2 * time.Minute, IdleTimeout: 10 * time.Minute,
		},
	}
	if config.Logger != nil {
		d.http.ErrorLog = slog.NewLogLogger(config.Logger.Handler(), slog.LevelDebug)
	}
	d.GRPC = d.serve(services.Serve, listeners[0])
	for _, listener := range listeners[1:] {
		if config.TLS != nil {
			listener = tls.NewListener(listener, config.TLS)
		}
		d.HTTP = append(d.HTTP, d.serve(d.http.Serve, listener))
	}
	return d, nil
}

func listen(addresses []string) (listeners []net.Listener, err error) {
	for _, address := range addresses {
		listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", address)
		if err != nil {
			for _, opened := range listeners {
				_ = opened.Close()
			}
			return nil, fmt.Errorf("cannot listen on %s: %w", address, err)
		}
		listeners = append(listeners, listener)
	}
	return listeners, nil
}

func (d *Daemon) serve(serve func(net.Listener) error, listener net.Listener) (address string) {
	d.serving.Go(func() {
		if err := serve(listener); err != nil && !errors.Is(err, http.ErrServerClosed) && !errors.Is(err, grpc.ErrServerStopped) {
			d.failed <- err
		}
	})
	return listener.Addr().String()
}

// ServeAside answers plain HTTP on one more address until Stop, and gives that address.
func (d *Daemon) ServeAside(address string, handler http.Handler) (string, error) {
	listeners, err := listen([]string{address})
	if err != nil {
		return "", err
	}
	aside := &http.Server{Handler: handler, ReadTimeout: 10 * time.Second, WriteTimeout: time.Minute, IdleTimeout: 10 * time.Minute}
	d.http.RegisterOnShutdown(func() { _ = aside.Close() })
	return d.serve(aside.Serve, listeners[0]), nil
}

// Failed delivers the error of a listener that broke.
func (d *Daemon) Failed() <-chan error { return d.failed }

// Stop gives the calls under way the grace period to finish, and then cuts them off. HTTP goes
// first, with at most half of it, since its requests still need the services.
func (d *Daemon) Stop(grace time.Duration) {
	whole, cancel := context.WithTimeout(context.Background(), grace)
	defer cancel()
	half, cancel := context.WithTimeout(whole, grace/2)
	defer cancel()

	var front sync.WaitGroup
	front.Go(func() { d.gateway.Shutdown(half) })
	if d.http.Shutdown(half) != nil {
		_ = d.http.Close()
	}
	front.Wait()
	d.services.Shutdown(whole)
	d.serving.Wait()
}
