package simnode

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"time"

	"k8s.io/client-go/util/cert"
	"k8s.io/cri-streaming/pkg/streaming/portforward"
	"k8s.io/cri-streaming/pkg/streaming/remotecommand"

	"github.com/hubward/hubward/internal/testkit/loopback"
)

const (
	streamIdleTime     = 4 * time.Hour
	streamCreationTime = remotecommand.DefaultStreamCreationTimeout
)

// serveKubeletAPI serves the routes that the API server calls on a kubelet. The certificate signs itself, as a
// kubelet's does by default.
func serveKubeletAPI(ctx context.Context, listener net.Listener, pods *pods) error {
	certificate, key, err := cert.GenerateSelfSignedCertKey(loopback.Host, nil, nil)
	if err != nil {
		return err
	}
	pair, err := tls.X509KeyPair(certificate, key)
	if err != nil {
		return err
	}

	routes := http.NewServeMux()
	routes.Handle("/containerLogs/{namespace}/{pod}/{container}", pods.withContainer(serveLog))
	routes.Handle("/exec/{namespace}/{pod}/{container}", pods.withContainer(serveExec))
	routes.Handle("/attach/{namespace}/{pod}/{container}", pods.withContainer(pods.serveAttach))
	routes.Handle("/portForward/{namespace}/{pod}", pods.withContainer(servePortForward))
	server := &http.Server{Handler: routes, ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0)}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()

	err = server.Serve(tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12}))
	if ctx.Err() != nil {
		return nil
	}
	return err
}

// withContainer finds the container that a route names, or the pod's first if it names none.
func (p *pods) withContainer(serve func(http.ResponseWriter, *http.Request, *container)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		key := r.PathValue("namespace") + "/" + r.PathValue("pod")
		pod := p.lookUp(key)
		found := pod.containers[cmp.Or(r.PathValue("container"), pod.first)]
		if found == nil {
			http.Error(w, fmt.Sprintf("pod %s has no such container on %s", key, Name), http.StatusNotFound)
			return
		}
		serve(w, r, found)
	}
}

func serveExec(w http.ResponseWriter, r *http.Request, c *container) {
	if options, ok := streamOptions(w, r); ok {
		remotecommand.ServeExec(lingeringWriter{w}, r, c, c.pod, "", c.spec.Name, r.Form["command"], options,
			streamIdleTime, streamCreationTime, remotecommand.SupportedStreamingProtocols)
	}
}

func (p *pods) serveAttach(w http.ResponseWriter, r *http.Request, c *container) {
	if options, ok := streamOptions(w, r); ok {
		remotecommand.ServeAttach(w, r, c, c.pod, "", c.spec.Name, options,
			streamIdleTime, streamCreationTime, remotecommand.SupportedStreamingProtocols)
		p.queue.Add(c.pod) // The container may have ended with its input.
	}
}

func streamOptions(w http.ResponseWriter, r *http.Request) (*remotecommand.Options, bool) {
	options, err := remotecommand.NewOptions(r)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
	}
	return options, err == nil
}

func servePortForward(w http.ResponseWriter, r *http.Request, c *container) {
	options, err := portforward.NewV4Options(r)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	portforward.ServePortForward(w, r, c, c.pod, "", options, streamIdleTime, streamCreationTime, portforward.SupportedProtocols)
}
