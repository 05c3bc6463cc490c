// Uses a broker through franz-go, and fails if an answer is wrong. It leaves 600 records in the topic "franz".
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

const topic = "franz"

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func expect[T comparable](got, wanted T) {
	if got != wanted {
		log.Panicf("got %v, and not %v", got, wanted)
	}
}

func connect(options ...kgo.Opt) *kgo.Client {
	return must(kgo.NewClient(append(options, kgo.SeedBrokers(os.Args[1]), kgo.DefaultProduceTopic(topic))...))
}

func hundred(first int, value string) (records []*kgo.Record) {
	for i := first; i < first+100; i++ {
		key := []byte(strconv.Itoa(i))
		records = append(records, &kgo.Record{
			Key: key, Value: []byte(value), Timestamp: time.UnixMilli(int64(i)), Headers: []kgo.RecordHeader{{Key: "h", Value: key}},
		})
	}
	return records
}

func main() {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	admin := kadm.NewClient(connect())
	must(admin.CreateTopic(ctx, 3, -1, nil, topic))

	codecs := []kgo.CompressionCodec{kgo.NoCompression(), kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression()}
	for number, codec := range codecs {
		check(connect(kgo.ProducerBatchCompression(codec)).ProduceSync(ctx, hundred(100*number, "kept")...).FirstErr())
	}
	producer := connect(kgo.TransactionalID("franz"))
	for _, value := range []string{"aborted", "kept"} {
		check(producer.BeginTransaction())
		check(producer.ProduceSync(ctx, hundred(500, value)...).FirstErr())
		check(producer.EndTransaction(ctx, value == "kept"))
	}

	consumer := connect(kgo.ConsumerGroup("gophers"), kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	seen := map[string]bool{}
	for len(seen) < 600 {
		fetches := consumer.PollFetches(ctx)
		check(fetches.Err())
		for record := range fetches.RecordsAll() {
			key := string(record.Key)
			expect(fmt.Sprintf("%s %d %s", record.Value, record.Timestamp.UnixMilli(), record.Headers[0].Value), "kept "+key+" "+key)
			expect(seen[key], false)
			seen[key] = true
		}
	}
	check(consumer.CommitUncommittedOffsets(ctx))
	lag := must(admin.Lag(ctx, "gophers"))["gophers"]
	check(lag.Error())
	expect(len(lag.Members), 1)
	expect(lag.Lag.Total(), 0)
	consumer.Close()
}
