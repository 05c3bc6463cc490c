// Publishes JSON Lines from standard input to a table, over REST. Each batch is written once, however often it is sent.
//
//	go run ./publish http://127.0.0.1:9412 default orders < orders.jsonl
package main

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/url"
	"os"
	"time"
)

const (
	batchBytes   = 1 << 20
	maxLineBytes = 16 << 20
	attempts     = 60
)

var client = &http.Client{Timeout: 4 * time.Minute}

func main() {
	if len(os.Args) != 4 {
		log.Fatal("usage: publish URL DATABASE TABLE")
	}
	target := fmt.Sprintf("%s/v1/tables/%s/%s/rows", os.Args[1], url.PathEscape(os.Args[2]), url.PathEscape(os.Args[3]))
	if err := publishAll(target, os.Stdin); err != nil {
		log.Fatal(err)
	}
}

func publishAll(target string, input io.Reader) error {
	lines := bufio.NewScanner(input)
	lines.Buffer(nil, maxLineBytes)
	var batch []byte
	for lines.Scan() {
		batch = append(append(batch, lines.Bytes()...), '\n')
		if len(batch) >= batchBytes {
			if err := publish(target, batch); err != nil {
				return err
			}
			batch = nil
		}
	}
	if lines.Err() != nil {
		return lines.Err()
	}
	return publish(target, batch)
}

// publish returns once the rows are durable. Every attempt has the same key, so Firth takes only one of them.
func publish(target string, rows []byte) error {
	if len(bytes.TrimSpace(rows)) == 0 {
		return nil
	}
	key := rand.Text()
	for attempt := 1; ; attempt++ {
		mayPass, err := send(target, key, rows)
		if err == nil || !mayPass || attempt == attempts {
			return err
		}
		log.Printf("Trying again: %v", err)
		time.Sleep(time.Second)
	}
}

func send(target, key string, rows []byte) (mayPass bool, err error) {
	request, err := http.NewRequest(http.MethodPost, target, bytes.NewReader(rows))
	if err != nil {
		return false, err
	}
	request.Header.Set("Idempotency-Key", key)
	reply, err := client.Do(request)
	if err != nil {
		return true, err
	}
	defer reply.Body.Close()
	answer, err := io.ReadAll(reply.Body)
	if err != nil || reply.StatusCode == http.StatusOK {
		return true, err
	}
	return reply.StatusCode == http.StatusServiceUnavailable || reply.StatusCode == http.StatusTooManyRequests, fmt.Errorf("%s", answer)
}
