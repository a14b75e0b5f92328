"""Every metric, in one place. Label values come from the server's configuration, never from a request."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300)
_ROWS = (1, 2, 4, 8, 16, 32, 64, 128, 256, 512)


class Metrics:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(namespace="tolka", registry=self.registry)

        def counter(name: str, description: str, *labels: str) -> Counter:
            return Counter(name, description, labels, "tolka", registry=self.registry)

        def gauge(name: str, description: str, *labels: str) -> Gauge:
            return Gauge(name, description, labels, "tolka", registry=self.registry)

        def histogram(name: str, description: str, buckets: tuple[float, ...], *labels: str) -> Histogram:
            return Histogram(name, description, labels, "tolka", registry=self.registry, buckets=buckets)

        self.build = gauge("build_info", "Always 1; the labels say what runs.", "version", "onnxruntime", "device")
        self.models = gauge("model_info", "Always 1, for each loaded model.", "model", "device", "precision")
        self.ready = gauge("ready", "1 while the server takes requests.")
        self.requests = counter("requests_total", "Requests that ended, by gRPC status.", "model", "pair", "status")
        self.request_seconds = histogram("request_duration_seconds", "Time to answer a request.", _SECONDS, "model")
        self.refusals = counter("refusals_total", "Requests refused before any work.", "reason")
        self.warnings = counter("warnings_total", "Warnings given with translations.", "kind")
        self.backlog_seconds = gauge(
            "queue_backlog_seconds", "Estimated time to finish the work that callers wait for."
        )
        self.queue_depth = gauge("queue_sentences", "Sentences waiting for a row.")
        self.queue_seconds = histogram("queue_duration_seconds", "A sentence's wait for a row.", _SECONDS, "model")
        self.model_seconds = histogram("model_duration_seconds", "A sentence's time in the batch.", _SECONDS, "model")
        self.tokens = counter("tokens_total", "Tokens read (source) and written (target).", "model", "side")
        self.step_rows = histogram("step_rows", "Rows in a decoder step: the batch size.", _ROWS, "model")
        self.step_failures = counter("step_failures_total", "Encoder or decoder runs that failed.", "model")
        self.kv_used_bytes = gauge("kv_pool_used_bytes", "KV memory promised to running sentences.")
        self.kv_capacity_bytes = gauge("kv_pool_capacity_bytes", "The KV memory budget.")
        self.cache_lookups = counter("cache_lookups_total", "Sentence cache look-ups: hit, merged or miss.", "result")
        self.cache_bytes = gauge("cache_size_bytes", "Size of the sentence cache.")
