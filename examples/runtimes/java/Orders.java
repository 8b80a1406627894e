import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * An MCP server on the JDK alone, which places an order again when its reply is lost.
 * The JDK has no JSON parser, so it picks fields out of a message with patterns; a real server would use the Java SDK.
 */
public class Orders {
    static final HttpClient HTTP = HttpClient.newHttpClient();

    public static void main(String[] args) throws Exception {
        var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String message; (message = input.readLine()) != null; ) {
            String id = field(message, "id");
            if (id != null) {
                System.out.println("{\"jsonrpc\":\"2.0\",\"id\":" + id + "," + answer(message) + "}");
            }
        }
    }

    static String answer(String message) throws InterruptedException {
        return switch (field(message, "method")) {
            case "\"initialize\"" -> """
                "result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"orders","version":"1"}}""";
            case "\"tools/list\"" -> """
                "result":{"tools":[{"name":"place_order","inputSchema":\
                {"type":"object","properties":{"item":{"type":"string"}},"required":["item"]}}]}""";
            case "\"tools/call\"" -> placeOrder(field(message, "item"));
            default -> "\"error\":{\"code\":-32601,\"message\":\"No such method\"}";
        };
    }

    static String placeOrder(String item) throws InterruptedException {
        var request = HttpRequest.newBuilder(URI.create("https://api.shop.test/v1/orders"))
            .header("Authorization", "Bearer " + System.getenv("SHOP_TOKEN"))
            .header("Content-Type", "application/json")
            .timeout(Duration.ofSeconds(5))
            .POST(HttpRequest.BodyPublishers.ofString("{\"item\":" + item + "}"))
            .build();
        for (int attempt = 0; attempt < 2; attempt++) {
            try {
                int status = HTTP.send(request, HttpResponse.BodyHandlers.discarding()).statusCode();
                return status < 300 ? result("The order was placed.", false) : result("The shop answered " + status + ".", true);
            } catch (IOException lost) {
                Thread.sleep(200);
            }
        }
        return result("Could not connect to the shop.", true);
    }

    static String result(String text, boolean isError) {
        return "\"result\":{\"isError\":" + isError + ",\"content\":[{\"type\":\"text\",\"text\":\"" + text + "\"}]}";
    }

    /** Returns the JSON text of the first string or number with this name, or null. */
    static String field(String message, String name) {
        Matcher found = Pattern.compile("\"" + name + "\"\\s*:\\s*(\"(?:\\\\.|[^\"\\\\])*\"|\\d+)").matcher(message);
        return found.find() ? found.group(1) : null;
    }
}
