package withheld

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/sirupsen/logrus"

	"github.com/hubward/hubward/internal/kube/mask"
)

// LogMask keeps from a log the secrets that objects are named by. It is safe for concurrent use.
type LogMask struct {
	to      logrus.FieldLogger
	mu      sync.RWMutex
	secrets []string
}

// MaskLog returns a logger that writes to another through a mask, which is empty at first.
func MaskLog(to logrus.FieldLogger) (logrus.FieldLogger, *LogMask) {
	log, masking := logrus.New(), &LogMask{to: to}
	log.SetOutput(io.Discard)
	log.SetLevel(to.WithFields(nil).Logger.GetLevel())
	log.AddHook(masking)
	return log, masking
}

// Add has some secrets masked from now on. A nil mask does nothing.
func (m *LogMask) Add(secrets []string) {
	if m == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, secret := range secrets {
		if !slices.Contains(m.secrets, secret) {
			m.secrets = append(m.secrets, secret)
		}
	}
}

// Levels implements logrus.Hook.
func (*LogMask) Levels() []logrus.Level { return logrus.AllLevels }

// Fire implements logrus.Hook, and passes an entry on.
func (m *LogMask) Fire(entry *logrus.Entry) error {
	masked := m.to.WithFields(entry.Data)
	for key, value := range entry.Data {
		text := fmt.Sprint(value)
		if public := m.text(text); public != text {
			masked.Data[key] = public
		}
	}
	masked.Log(entry.Level, m.text(entry.Message))
	return nil
}

func (m *LogMask) text(text string) string {
	m.mu.RLock()
	defer m.mu.RUnlock()
	for _, secret := range m.secrets {
		text = strings.ReplaceAll(text, secret, mask.Placeholder)
	}
	return text
}
