package examples

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

const (
	address = "127.0.0.1:18910"
	rest    = "http://127.0.0.1:18912"
	flight  = "127.0.0.1:18913"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func start(t *testing.T, process *exec.Cmd) {
	process.Stderr = os.Stderr
	must(0, process.Start())
	t.Cleanup(func() {
		_ = process.Process.Kill()
		_ = process.Wait()
	})
}

func send(t *testing.T, method, path, body string) string {
	reply := must(http.DefaultClient.Do(must(http.NewRequest(method, rest+"/v1/"+path, strings.NewReader(body)))))
	defer reply.Body.Close()
	answer := string(must(io.ReadAll(reply.Body)))
	if reply.StatusCode > http.StatusCreated {
		t.Fatal(answer)
	}
	return answer
}

func expectLines(t *testing.T, got []string, wanted ...string) {
	t.Helper()
	if slices.Sort(got); !slices.Equal(got, wanted) {
		t.Fatalf("got %q, and not %q", got, wanted)
	}
}

// losingFirstAnswer passes requests on to the server, and says of the first that it has failed.
func losingFirstAnswer() *httptest.Server {
	var answers atomic.Int32
	proxy := httputil.NewSingleHostReverseProxy(must(url.Parse(rest)))
	proxy.ModifyResponse = func(reply *http.Response) error {
		if answers.Add(1) == 1 {
			reply.StatusCode = http.StatusServiceUnavailable
		}
		return nil
	}
	return httptest.NewServer(proxy)
}

func TestExamples(t *testing.T) {
	programs := t.TempDir()
	must(exec.Command("go", "build", "-o", programs, "./...").Output())
	program := func(name string, arguments ...string) *exec.Cmd {
		return exec.Command(filepath.Join(programs, name), arguments...)
	}
	publish := func(server, rows string) (string, error) {
		process := program("publish", server, "default", "orders")
		process.Stdin = strings.NewReader(rows)
		output, err := process.CombinedOutput()
		return string(output), err
	}
	start(t, exec.Command("../../bin/firth", "server", "--data", t.TempDir(), "--listen", address))
	for began := time.Now(); ; time.Sleep(100 * time.Millisecond) {
		if _, err := http.Get(rest + "/health"); err == nil || time.Since(began) > 3*time.Minute {
			break
		}
	}
	send(t, "POST", "tables", `{"name": "orders", "columns": [{"name": "id", "type": "BIGINT"}, {"name": "total", "type": "INT"}],
		"options": {"primary.key": "id", "table.datalake.format": "iceberg", "table.datalake.freshness": "1d"}}`)
	send(t, "POST", "subscriptions", `{"name": "shipping", "source": "orders"}`)
	row := func(id, total int) string { return fmt.Sprintf(`{"id":%d,"total":%d}`, id, total) }

	proxy := losingFirstAnswer()
	defer proxy.Close()
	must(publish(proxy.URL, row(1, 20)+"\n"+row(2, 35)+"\n"+row(3, 5)))
	send(t, "POST", "tables/default/orders/tier", "")
	must(publish(rest, row(1, 25)))
	if output, err := publish(rest, `{"id": "one"}`); err == nil || !strings.Contains(output, "cannot take") {
		t.Fatalf("a wrong row gave %q", output)
	}

	t.Run("a union read has the lake and the log", func(t *testing.T) {
		output := must(program("unionread", flight, `{"table": "orders", "filter": ["total", ">", 10]}`).Output())
		expectLines(t, strings.Fields(string(output)), row(1, 25), row(2, 35))
	})
	t.Run("a subscriber gets each row once, though its publisher has sent some twice", func(t *testing.T) {
		subscriber := program("subscribe", rest, "shipping")
		lines := bufio.NewScanner(must(subscriber.StdoutPipe()))
		start(t, subscriber)
		var got []string
		for lines.Scan() {
			if got = append(got, lines.Text()); len(got) == 4 {
				must(0, subscriber.Process.Signal(os.Interrupt))
			}
		}
		must(0, subscriber.Wait())
		expectLines(t, got, row(1, 20), row(1, 25), row(2, 35), row(3, 5))
		if state := send(t, "GET", "subscriptions/shipping", ""); !strings.Contains(state, `"backlog":0`) {
			t.Fatal(state)
		}
	})
}
