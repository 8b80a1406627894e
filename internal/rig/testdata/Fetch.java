import java.net.URI;

/** Fetches the URL in its argument with the JDK's default trust and proxy settings. */
public class Fetch {
  public static void main(String[] args) throws Exception {
    URI.create(args[0]).toURL().openStream().close();
    System.err.println("fetched");
  }
}
