package evaluate

import "testing"

func TestAProgressTimeoutIsADurationOrZero(t *testing.T) {
	scenarios := map[string]scenario{}
	for timeout, problem := range map[string]string{"1h": "", "0s": "", "0": "", "-5m": "1s or more", "15ms": "1s or more", "15": "missing unit", "never": "never"} {
		s := scenario{files: files{setFile: standalone("x", "a", plain+", syncPolicy: {progressTimeout: "+timeout+"}")}, want: list("a/x")}
		if problem != "" {
			s.want, s.problems = list("hold app x on a"), list("error "+setFile+": … progressTimeout … "+problem)
		}
		scenarios[timeout] = s
	}
	runScenarios(t, scenarios)
}
