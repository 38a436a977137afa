package localcluster

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/sirupsen/logrus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/internal/testkit/simnode"
)

// StartNode runs a simulated node in this process until the cluster is closed, and returns once it is registered.
func (c *Cluster) StartNode(ctx context.Context) error {
	logFile, err := os.Create(c.file("node.log"))
	if err != nil {
		return err
	}
	log := logrus.New()
	log.SetOutput(logFile)

	life, stop := context.WithCancel(context.WithoutCancel(ctx))
	starting, fail := context.WithCancelCause(ctx)
	stopped := make(chan struct{})
	c.stopNode = func() {
		stop()
		<-stopped
	}
	go func() {
		defer close(stopped)
		defer logFile.Close()
		err := simnode.Run(life, simnode.Config{Cluster: c.Config(), Log: log})
		log.WithError(err).Info("The node stopped")
		fail(err)
	}()

	err = c.APIServer.Await(starting, func(ctx context.Context) error {
		node, err := c.Client.CoreV1().Nodes().Get(ctx, simnode.Name, metav1.GetOptions{})
		if err == nil && len(node.Status.Addresses) == 0 {
			err = fmt.Errorf("%s has no address yet", simnode.Name)
		}
		return err
	})
	return errors.Join(err, context.Cause(starting))
}
