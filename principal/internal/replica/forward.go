package replica

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"sync"

	"github.com/hubward/hubward/internal/transport/tunnel"
)

// DialCluster opens a tunnel to a cluster's agent, through whichever replica has it. Asking each in turn
// needs no shared record of who has whom, and is rare because the proxy pools its tunnels.
func (p *Peers) DialCluster(ctx context.Context, cluster string) (net.Conn, error) {
	conn, err := p.Tunnel(ctx, cluster)
	for _, address := range p.reachableNow() {
		if !errors.Is(err, tunnel.ErrOffline) {
			break
		}
		conn, err = p.dialThrough(ctx, address, cluster)
	}
	return conn, err
}

func (p *Peers) dialThrough(ctx context.Context, address, cluster string) (net.Conn, error) {
	dialCtx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	conn, err := p.Dial(dialCtx, address)
	if err != nil {
		return nil, fmt.Errorf("%w: replica %s cannot be reached: %w", tunnel.ErrOffline, address, err)
	}
	keep := context.AfterFunc(ctx, func() { _ = conn.Close() })
	if err = requestTunnel(conn, address, cluster); !keep() {
		return nil, ctx.Err()
	} else if err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn, nil
}

func requestTunnel(conn net.Conn, address, cluster string) error {
	request := &http.Request{Method: http.MethodPost, URL: &url.URL{Scheme: "http", Host: address, Path: routeTunnel + cluster}}
	if err := request.Write(conn); err != nil {
		return fmt.Errorf("%w: %w", tunnel.ErrOffline, err)
	}
	// The reader cannot take in more than the answer, since an agent never speaks first.
	response, err := http.ReadResponse(bufio.NewReader(conn), request)
	if err != nil {
		return fmt.Errorf("%w: %w", tunnel.ErrOffline, err)
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusSwitchingProtocols:
		return nil
	case http.StatusServiceUnavailable:
		return tunnel.ErrOffline
	case http.StatusTooManyRequests:
		return tunnel.ErrBusy
	default:
		return tunnel.ErrNoAnswer
	}
}

// serveTunnel joins another replica's connection to a tunnel of this one's. It never forwards again.
func (p *Peers) serveTunnel(w http.ResponseWriter, r *http.Request) {
	agent, err := p.Tunnel(r.Context(), r.PathValue("cluster"))
	if err != nil {
		w.WriteHeader(tunnelFailure(err))
		return
	}
	defer agent.Close()
	peer, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer peer.Close()
	if _, err := io.WriteString(peer, "HTTP/1.1 101 Switching Protocols\r\n\r\n"); err == nil {
		splice(peer, agent)
	}
}

func tunnelFailure(err error) int {
	switch {
	case errors.Is(err, tunnel.ErrOffline):
		return http.StatusServiceUnavailable
	case errors.Is(err, tunnel.ErrBusy):
		return http.StatusTooManyRequests
	default:
		return http.StatusGatewayTimeout
	}
}

// splice copies both ways. The peer's end of input is passed on as a half-close; the agent's ends it all.
func splice(peer, agent net.Conn) {
	var copying sync.WaitGroup
	copying.Go(func() {
		_, err := io.Copy(agent, peer)
		if half, ok := agent.(interface{ CloseWrite() error }); !ok || err != nil || half.CloseWrite() != nil {
			_ = agent.Close()
		}
	})
	// However the copy ends, the peer learns of it by the close.
	_, _ = io.Copy(peer, agent)
	_, _ = peer.Close(), agent.Close()
	copying.Wait()
}
