#include "runtime/serve/HttpServer.h"

#include "runtime/support/Messages.h"

#define BOOST_ASIO_NO_DEPRECATED
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/url/src.hpp>
#include <set>
#include <sys/resource.h>

namespace weft::runtime {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using Tcp = asio::ip::tcp;
using ErrorCode = boost::system::error_code;

constexpr size_t kHeadBytes = size_t{16} << 10;
/// Of answers that clients have yet to take.
constexpr size_t kMostUnsentBytes = size_t{512} << 20;
/// A connection that closed with bytes unread would be reset, and its client lose the refusal.
constexpr int kLingerSeconds = 2;

struct HttpServer::State {
  void accept();
  void drain();

  Limits limits;
  Tcp::endpoint endpoint;
  asio::io_context loop{1};
  asio::executor_work_guard<asio::io_context::executor_type> stayAwake{loop.get_executor()};
  Tcp::acceptor acceptor{loop};
  asio::signal_set signals{loop};
  asio::steady_timer pause{loop};
  asio::thread_pool others{2};
  HttpHandler *handler = nullptr;
  std::set<std::shared_ptr<Connection>> open = {};
  /// How many of those are only waiting to close.
  size_t refused = 0, unsentBytes = 0;
  bool isDraining = false;
};

class HttpServer::Connection : public std::enable_shared_from_this<Connection> {
public:
  Connection(State &server, Tcp::socket socket)
      : server(server), socket(std::move(socket)), timer(server.loop) {}

  void start() {
    ErrorCode ignored;
    socket.set_option(Tcp::no_delay(true), ignored);
    if (server.open.size() - server.refused > server.limits.connections)
      refuse({Status::Unavailable,
              formatted("the server has {} connections, which is its --max-connections",
                        server.limits.connections)});
    else
      readHead();
  }

  void closeIfIdle() {
    ErrorCode ignored;
    if (phase == Phase::Reading && !hasBegun() && socket.available(ignored) == 0)
      close();
  }

private:
  enum class Phase : uint8_t { Reading, Answering, Lingering, Closed };

  class Answer : public Reply {
  public:
    explicit Answer(Connection &connection)
        : loop(connection.server.loop), connection(connection.shared_from_this()),
          hungUp(connection.hungUp) {}

    void send(HttpResponse response, bool isWhole) override {
      post([response = std::move(response), isWhole](Connection &to) {
        to.respond(response, isWhole);
      });
    }
    void sendMore(std::string body, bool isLast) override {
      post([body = std::move(body), isLast](Connection &to) { to.writeChunk(body, isLast); });
    }
    bool hasHungUp() const override { return *hungUp; }

  private:
    void post(std::function<void(Connection &)> action) {
      asio::post(loop, [weak = connection, action = std::move(action)] {
        if (auto to = weak.lock(); to && to->phase == Phase::Answering && !to->isComplete)
          action(*to);
      });
    }

    asio::io_context &loop;
    std::weak_ptr<Connection> connection;
    std::shared_ptr<std::atomic<bool>> hungUp;
  };

  /// A handler that goes on with `next`, unless the connection has closed.
  std::function<void(ErrorCode, size_t)> then(void (Connection::*next)(ErrorCode)) {
    return [self = shared_from_this(), next](ErrorCode error, size_t) {
      if (self->phase != Phase::Closed)
        (*self.*next)(error);
    };
  }

  void setDeadline(int seconds) {
    timer.expires_after(std::chrono::seconds(seconds));
    timer.async_wait([self = shared_from_this()](ErrorCode error) {
      if (error || self->timer.expiry() > asio::steady_timer::clock_type::now())
        return;
      if (self->phase != Phase::Reading || !self->hasBegun() || self->isLate) {
        self->close();
        return;
      }
      self->isLate = true;
      self->socket.cancel(error);
      // Between two of its reads, a request has none to cancel.
      self->setDeadline(kLingerSeconds);
    });
  }
  void clearDeadline() { timer.expires_at(asio::steady_timer::time_point::max()); }

  bool hasBegun() const { return parser->got_some() || unread.size() > 0; }

  void readHead() {
    phase = Phase::Reading;
    request = {};
    isComplete = false;
    parser.emplace();
    parser->header_limit(kHeadBytes);
    parser->body_limit(server.limits.bodyBytes);
    unread.reserve(kHeadBytes);
    setDeadline(server.limits.seconds);
    http::async_read_header(socket, unread, *parser, then(&Connection::tookHead));
  }

  /// Returns false if the request goes no further.
  bool wasRead(ErrorCode error) {
    if (isLate)
      refuse({Status::RequestTimeout,
              formatted("the request did not arrive within {} seconds, which is the --timeout",
                        server.limits.seconds)});
    else if (error == http::error::body_limit)
      refuse({Status::ContentTooLarge, formatted("the body is larger than {}, which is --max-body",
                                                 formatBytes(server.limits.bodyBytes))});
    else if (error == http::error::header_limit || error == http::error::buffer_overflow)
      refuse({Status::HeadersTooLarge, "the headers are larger than " + formatBytes(kHeadBytes)});
    else if (error.category() == make_error_code(http::error::bad_method).category() &&
             error != http::error::end_of_stream && error != http::error::partial_message)
      refuse({Status::BadRequest, "this is not HTTP/1.1: " + error.message()});
    else if (error)
      close();
    return phase == Phase::Reading;
  }

  void describeRequest() {
    const auto &head = parser->get();
    request.method = head.method_string();
    isOldHttp = head.version() < 11;
    for (const auto &field : head) {
      std::string name = field.name_string();
      std::ranges::transform(name, name.begin(), [](uint8_t byte) { return std::tolower(byte); });
      // A repeated header is a list, so it cannot hide the one before it.
      if (auto [entry, isNew] = request.headers.emplace(name, field.value()); !isNew)
        entry->second.append(", ").append(field.value());
    }
    auto target = boost::urls::parse_origin_form(head.target());
    if (!target)
      throw HttpError(Status::BadRequest, "the URL is not a path, or is not percent-encoded");
    request.path = target->path();
    for (auto [name, value, hasValue] : target->encoded_params())
      if (!name.empty() || hasValue)
        request.query.emplace_back(name.decode({/*space_as_plus=*/true}),
                                   hasValue ? std::optional(value.decode({/*space_as_plus=*/true}))
                                            : std::nullopt);
    if (request.headers.contains("transfer-encoding") && !parser->chunked())
      throw HttpError(Status::BadRequest, "the only Transfer-Encoding is chunked");
  }

  void tookHead(ErrorCode error) {
    if (!wasRead(error))
      return;
    try {
      describeRequest();
      server.handler->screen(request);
    } catch (const HttpError &refusal) {
      refuse(refusal);
      return;
    }
    setDeadline(server.limits.seconds);
    if (!isOldHttp && boost::beast::iequals(request.header("expect"), "100-continue")) {
      sending = "HTTP/1.1 100 Continue\r\n\r\n";
      asio::async_write(socket, asio::buffer(sending), then(&Connection::readBody));
    } else {
      readBody({});
    }
  }

  void readBody(ErrorCode error) {
    sending.clear();
    if (wasRead(error))
      http::async_read(socket, unread, *parser, then(&Connection::tookBody));
  }

  void tookBody(ErrorCode error) {
    if (!wasRead(error))
      return;
    phase = Phase::Answering;
    staysOpen = parser->keep_alive() && !isOldHttp;
    clearDeadline();
    watchForHangUp();
    HttpRequest whole = request;
    whole.body = std::move(parser->get().body());
    server.handler->handle(std::move(whole), std::make_shared<Answer>(*this));
  }

  void watchForHangUp() {
    socket.async_wait(Tcp::socket::wait_read, [self = shared_from_this()](ErrorCode error) {
      if (error || self->phase != Phase::Answering || self->isComplete)
        return;
      char next = 0;
      ssize_t count = recv(self->socket.native_handle(), &next, 1, MSG_PEEK | MSG_DONTWAIT);
      if (count < 0 && errno == EAGAIN)
        self->watchForHangUp();
      else if (count <= 0)
        self->close();
    });
  }

  void refuse(const HttpError &error) {
    phase = Phase::Answering;
    staysOpen = false;
    server.refused += !std::exchange(isRefused, true);
    respond(server.handler->refuse(request, error), /*isWhole=*/true);
  }

  void respond(const HttpResponse &response, bool isWhole) {
    if (!isRefused && server.unsentBytes > 0 &&
        server.unsentBytes + response.body.size() > kMostUnsentBytes) {
      refuse({Status::Unavailable, "other clients have yet to read their answers"});
      return;
    }
    staysOpen &= !server.isDraining;
    auto status = static_cast<unsigned>(response.status);
    std::string text =
        formatted("HTTP/1.1 {} {}\r\nContent-Type: {}\r\n{}", status,
                  std::string_view(http::obsolete_reason(http::int_to_status(status))),
                  response.type, staysOpen ? "" : "Connection: close\r\n");
    for (const auto &[name, value] : response.headers)
      appendFormatted(text, "{}: {}\r\n", name, value);
    if (isWhole) {
      appendFormatted(text, "Content-Length: {}\r\n\r\n", response.body.size());
      write(request.method == "HEAD" ? text : text + response.body, /*isLast=*/true);
    } else {
      write(text + (isOldHttp ? "\r\n" : "Transfer-Encoding: chunked\r\n\r\n"), /*isLast=*/false);
      writeChunk(response.body, /*isLast=*/false);
    }
  }

  void writeChunk(const std::string &body, bool isLast) {
    write(isOldHttp ? body
                    : formatted("{:x}\r\n{}\r\n{}", body.size(), body, isLast ? "0\r\n\r\n" : ""),
          isLast);
  }

  void write(const std::string &text, bool isLast) {
    unsent += text;
    owedBytes += text.size();
    server.unsentBytes += text.size();
    isComplete = isLast;
    if (sending.empty())
      flush({});
  }

  void flush(ErrorCode error) {
    owedBytes -= sending.size();
    server.unsentBytes -= sending.size();
    sending = std::exchange(unsent, {});
    if (error) {
      close();
    } else if (!sending.empty()) {
      setDeadline(server.limits.seconds);
      asio::async_write(socket, asio::buffer(sending), then(&Connection::flush));
    } else if (!isComplete) {
      clearDeadline();
    } else if (staysOpen && !server.isDraining) {
      sending.shrink_to_fit();
      readHead();
    } else {
      phase = Phase::Lingering;
      socket.shutdown(Tcp::socket::shutdown_send, error);
      setDeadline(kLingerSeconds);
      discard(error);
    }
  }

  void discard(ErrorCode error) {
    unread.clear();
    if (error)
      close();
    else
      socket.async_read_some(unread.prepare(kHeadBytes), then(&Connection::discard));
  }

  void close() {
    if (std::exchange(phase, Phase::Closed) == Phase::Closed)
      return;
    *hungUp = true;
    server.refused -= isRefused;
    server.unsentBytes -= owedBytes;
    ErrorCode ignored;
    socket.close(ignored);
    timer.cancel();
    server.open.erase(shared_from_this());
    if (server.isDraining && server.open.empty())
      server.stayAwake.reset();
  }

  State &server;
  Tcp::socket socket;
  asio::steady_timer timer;
  boost::beast::flat_buffer unread{4 * kHeadBytes};
  std::optional<http::request_parser<http::string_body>> parser;
  /// Without its body.
  HttpRequest request;
  std::string sending, unsent;
  size_t owedBytes = 0;
  std::shared_ptr<std::atomic<bool>> hungUp = std::make_shared<std::atomic<bool>>(false);
  Phase phase = Phase::Reading;
  bool staysOpen = false, isOldHttp = false, isLate = false, isRefused = false;
  /// Whether the end of the response has been given.
  bool isComplete = false;
};

void HttpServer::State::accept() {
  acceptor.async_accept([this](ErrorCode error, Tcp::socket socket) {
    if (isDraining)
      return;
    if (error) {
      // Descriptors may have run out.
      pause.expires_after(std::chrono::milliseconds(50));
      pause.async_wait([this](ErrorCode) { accept(); });
      return;
    }
    constexpr size_t kMostRefused = 256;
    if (open.size() < limits.connections + kMostRefused)
      (*open.insert(std::make_shared<Connection>(*this, std::move(socket))).first)->start();
    accept();
  });
}

void HttpServer::State::drain() {
  isDraining = true;
  // So a second signal ends the process.
  signals.clear();
  acceptor.close();
  for (const std::shared_ptr<Connection> &connection : std::set(open))
    connection->closeIfIdle();
  if (open.empty())
    stayAwake.reset();
}

static Tcp::endpoint endpointOf(const std::string &host, int port) {
  ErrorCode error;
  asio::ip::address address =
      asio::ip::make_address(host == "localhost" ? "127.0.0.1" : host, error);
  if (error)
    fail<UsageError>("--host: expected an IP address, such as 127.0.0.1 or 0.0.0.0, found '{}'",
                     host);
  return {address, static_cast<uint16_t>(port)};
}

static std::string spellEndpoint(const Tcp::endpoint &endpoint) {
  return (std::ostringstream() << endpoint).str();
}

HttpServer::HttpServer(const std::string &host, int port, Limits limits)
    : state(new State{limits, endpointOf(host, port)}) {}

HttpServer::~HttpServer() = default;

bool HttpServer::isLoopback() const { return state->endpoint.address().is_loopback(); }

void HttpServer::bind() {
  try {
    state->acceptor.open(state->endpoint.protocol());
    state->acceptor.set_option(Tcp::acceptor::reuse_address(true));
    state->acceptor.bind(state->endpoint);
  } catch (const boost::system::system_error &error) {
    fail("cannot listen on {}: {}", spellEndpoint(state->endpoint), error.code().message());
  }
}

std::string HttpServer::listen() {
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
  ErrorCode error;
  if (state->acceptor.listen(Tcp::acceptor::max_listen_connections, error); error)
    fail("cannot listen on {}: {}", spellEndpoint(state->endpoint), error.message());
  state->signals.add(SIGTERM);
  state->signals.add(SIGINT);
  return "http://" + spellEndpoint(state->acceptor.local_endpoint());
}

void HttpServer::run(HttpHandler &handler) {
  state->handler = &handler;
  state->signals.async_wait([this](ErrorCode, int) { state->drain(); });
  state->accept();
  state->loop.run();
  state->others.join();
}

void HttpServer::aside(std::function<void()> work) { asio::post(state->others, std::move(work)); }

size_t HttpServer::connections() const { return state->open.size() - state->refused; }

} // namespace weft::runtime
