package serve

import (
	"strings"
	"testing"
)

func TestAMisspeltVariableIsRefused(t *testing.T) {
	flags := newAgentCommand().Flags()
	for _, name := range []string{"HUBWARD_PROXI", "HUBWARD_proxy"} {
		if err := checkSpelling(flags, []string{name + "=off"}); err == nil || !strings.Contains(err.Error(), "did you mean HUBWARD_PROXY?") {
			t.Errorf("%s gave %v", name, err)
		}
	}
	harmless := []string{"HUBWARD_PROXY=off", "HUBWARD_REPO=.", "HUBWARD_PRINCIPAL_PORT=tcp://10.96.0.9:443", "HUBWARD_PRINCIPAL_SERVICE_HOST=10.96.0.9", "PROXI=1"}
	if err := checkSpelling(flags, harmless); err != nil {
		t.Error(err)
	}
}
