import java.io.*;
import java.net.URI;
import java.net.http.*;
import java.time.Duration;
import java.util.concurrent.*;
import java.util.regex.*;

/** One tool that places an order, over HTTP/2. Arguments: the request's timeout in seconds, and a flaw. See clock_test.go. */
public class Server {
    static final HttpClient client = HttpClient.newHttpClient();
    static final ScheduledExecutorService outbox = Executors.newSingleThreadScheduledExecutor();
    static Duration timeout;
    static String flaw;

    static String post() throws Exception {
        var request = HttpRequest.newBuilder(URI.create("https://api.shop.test/v1/orders")).POST(HttpRequest.BodyPublishers.ofString("{}")).build();
        var response = client.sendAsync(request, HttpResponse.BodyHandlers.ofString()).get(timeout.toMillis(), TimeUnit.MILLISECONDS);
        if (response.statusCode() >= 300) throw new IOException("HTTP " + response.statusCode());
        return response.body();
    }

    static String order() throws Exception {
        try {
            return post();
        } catch (Exception error) {
            if (flaw.equals("resends") && error instanceof TimeoutException) return post();
            if (flaw.equals("outbox")) outbox.schedule(Server::post, 60, TimeUnit.SECONDS);
            throw error;
        }
    }

    static String answer(String method) {
        switch (method) {
            case "initialize":
                return "\"result\":{\"protocolVersion\":\"2025-06-18\",\"capabilities\":{\"tools\":{}},\"serverInfo\":{\"name\":\"shop\",\"version\":\"1\"}}";
            case "tools/list":
                return "\"result\":{\"tools\":[{\"name\":\"create_order\",\"inputSchema\":{\"type\":\"object\"}}]}";
            case "tools/call":
                try {
                    return result(order(), false);
                } catch (Exception error) {
                    return result(error.toString(), true);
                }
            default:
                return "\"error\":{\"code\":-32601,\"message\":\"No such method\"}";
        }
    }

    static String result(String text, boolean isError) {
        return "\"result\":{\"content\":[{\"type\":\"text\",\"text\":\"" + text.replaceAll("[^\\w .:,{}-]", " ") + "\"}],\"isError\":" + isError + "}";
    }

    public static void main(String[] arguments) throws IOException {
        timeout = Duration.ofSeconds(Long.parseLong(arguments[0]));
        flaw = arguments[1];
        var request = Pattern.compile("\"id\":(\\d+),\"method\":\"([^\"]+)\"");
        var lines = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = lines.readLine()) != null; ) {
            var found = request.matcher(line);
            if (found.find()) {
                new Thread(() -> System.out.println("{\"jsonrpc\":\"2.0\",\"id\":" + found.group(1) + "," + answer(found.group(2)) + "}")).start();
            }
        }
        System.exit(0);
    }
}
